# The route goes back, though it was an earlier deployment that moved it.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late1":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"},"shop/web:slow3":{"behaviour":"healthy","paths":["/"],"ports":[8080],"starts_after":"25000ms"}}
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
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true,"oldest_deployments_first":true}
seed: 5303
steps:
- run: "deploy late1"
- kill: {"at":52}
  run: "promote"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:slow3
        port: 8080
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: blue-green, bake: 1m, approval: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "up"
- run: "wait"
- no_wait: true
  run: "deploy good6"
- run: "wait"
- run: "rollback"
- kill: {"before":11}
  no_wait: true
  run: "rollback"
- no_wait: true
  run: "rollback"
- run: "wait"
