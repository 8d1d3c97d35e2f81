# CodeDeploy has a deployment with another port, and no task set for it yet.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:slow1":{"behaviour":"healthy","paths":["/"],"ports":[8080],"starts_after":"25000ms"},"shop/web:slow6":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"25000ms"}}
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
      deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"first_deployment_on_primary_group":true,"reconciles_split_traffic":true}
seed: 25347
steps:
- kill: {"at":23}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:slow1
        port: 8080
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "pass 367"
- kill: {"after":6}
  run: "up"
- kill: {"after":5}
  run: "restart"
- run: "deploy good5"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:slow6
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "up"
- run: "wait"
