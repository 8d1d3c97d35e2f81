# Stopping a deployment that has all the traffic would send it to a group that is not being checked.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good7":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late1":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
      deploy: {controller: codedeploy, strategy: canary, interval: 1m, bake: 1m, before: [migrate], alarms: [errors]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true,"oldest_deployments_first":true,"reconciles_split_traffic":true}
seed: 29845
steps:
- run: "deploy late1"
- run: "deploy late1"
- run: "deploy good3"
- run: "wait"
- kill: {"before":11}
  no_wait: true
  run: "deploy good5"
- no_wait: true
  run: "deploy good5"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good7
        port: 80
        count: 1
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: canary, interval: 1m, bake: 1m, before: [migrate], alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "rollback"
- run: "rollback"
- run: "wait"
