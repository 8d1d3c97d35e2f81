# A failure stays open until the next release is on record.
images: {"shop/web:crash6":{"behaviour":"crash","paths":["/up"],"ports":[80],"starts_after":"0ms"},"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good12":{"behaviour":"healthy","paths":["/up"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {strategy: rolling, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true,"first_deployment_on_primary_group":true}
seed: 4875
steps:
- kill: {"after":6}
  run: "deploy good1"
- run: "pass 337"
- kill: {"after":4}
  run: "deploy good1"
- run: "up"
- run: "up"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:crash6
        port: 80
        count: 2
        env: {MODE: m6}
        http: {path: /*, public: true, health_check: /up}
        deploy: {strategy: rolling, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "up"
- run: "wait"
- kill: {"before":9}
  no_wait: true
  run: "up"
- run: "pass 334"
- no_wait: true
  run: "up"
- kill: {"after":5}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good12
        port: 80
        count: 2
        env: {MODE: m6}
        http: {path: /*, public: true, health_check: /up}
        deploy: {strategy: rolling, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  no_wait: true
  run: "up"
- run: "wait"
- run: "wait"
