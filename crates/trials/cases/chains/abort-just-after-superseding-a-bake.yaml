# The rollback goes to a revision that stands in the other group.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good1":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late4":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"},"shop/web:late6":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
      deploy: {strategy: blue-green, bake: 1m, alarms: [errors]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true}
seed: 26913
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good1
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: blue-green, bake: 1m, alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- no_wait: true
  run: "restart"
- run: "pass 92"
- kill: {"at":56}
  no_wait: true
  run: "deploy late4"
- run: "abort"
- run: "deploy late6"
- run: "up"
- run: "wait"
