# A rollback that moves nothing does not make up for a restart that was aborted, so `wait` still exits 1.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late1":{"behaviour":{"exits":{"after":"40000ms","code":1}},"paths":["/"],"ports":[8080],"starts_after":"0ms"}}
manifest: |
  name: shop
  network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
  services:
    web:
      image: shop/web:first
      port: 80
      count: 1
      env: {MODE: m0}
      http: {path: /*, public: true, health_check: /}
      deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true,"first_deployment_on_primary_group":true,"reconciles_split_traffic":true}
seed: 172547
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:late1
        port: 8080
        count: 1
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- kill: {"at":5}
  no_wait: true
  run: "restart"
- kill: {"at":116}
  no_wait: true
  run: "restart"
- run: "abort"
- kill: {"at":96}
  run: "rollback"
- run: "wait"
