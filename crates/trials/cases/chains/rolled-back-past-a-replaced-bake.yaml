# The release that replaced one in its bake is rolled back, so ECS returns to the last that it completed.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good5":{"behaviour":"healthy","paths":["/up"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {strategy: blue-green, bake: 1m, approval: true}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true,"rewords_errors":true}
seed: 57907
steps:
- no_wait: true
  run: "deploy good1"
- kill: {"at":95}
  run: "promote"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 2
        env: {MODE: m3}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: blue-green, bake: 1m, approval: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "up"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good5
        port: 80
        count: 2
        env: {MODE: m5}
        http: {path: /*, public: true, health_check: /up}
        deploy: {strategy: blue-green, bake: 1m, approval: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "promote"
- kill: {"at":48}
  run: "up"
- run: "up"
- run: "wait"
- run: "wait"
