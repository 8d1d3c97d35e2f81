# The last release had just got all the traffic when it was stopped to free a group.
images: {"shop/web:crash1":{"behaviour":"crash","starts_after":"0ms"},"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:slow5":{"behaviour":"healthy","paths":["/up"],"ports":[80],"starts_after":"25000ms"}}
manifest: |
  name: shop
  network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
  services:
    web:
      image: shop/web:first
      port: 80
      count: 2
      env: {MODE: m0}
      http: {path: /*, public: true, health_check: /}
      deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m, before: [migrate], alarms: [errors]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"first_deployment_on_primary_group":true,"reconciles_split_traffic":true}
seed: 50153
steps:
- job_fails: true
  run: "deploy crash1"
- kill: {"at":43}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 2
        env: {MODE: m2}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m, before: [migrate], alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  no_wait: true
  run: "up"
- no_wait: true
  run: "up"
- run: "scale 3"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:slow5
        port: 80
        count: 2
        env: {MODE: m5}
        http: {path: /*, public: true, health_check: /up}
        deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m, before: [migrate], alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "pass 582"
- run: "up"
- job_fails: true
  kill: {"after":9}
  run: "up"
- run: "pass 494"
- run: "wait"
