# A killed deploy hid the failed release that had changed the idle group's health check.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {strategy: blue-green, bake: 1m, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"oldest_deployments_first":true}
seed: 51747
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 1
        env: {MODE: m1}
        http: {path: /*, public: true, health_check: /up}
        deploy: {strategy: blue-green, bake: 1m, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  no_wait: true
  run: "up"
- kill: {"at":104}
  run: "abort"
- kill: {"after":5}
  run: "deploy good3"
- no_wait: true
  run: "rollback"
- run: "pass 220"
- no_wait: true
  run: "rollback"
- kill: {"at":17}
  run: "wait"
- kill: {"before":3}
  run: "wait"
- kill: {"at":70}
  run: "restart"
- run: "wait"
