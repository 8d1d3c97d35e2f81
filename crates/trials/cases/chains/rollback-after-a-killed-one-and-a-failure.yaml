# A killed rollback had withdrawn what serves, and a later one finishes its work.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late3":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
      deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"blue_green_swaps_groups":true,"current_deployment_only_while_active":true,"oldest_deployments_first":true}
seed: 34851
steps:
- run: "deploy good1"
- kill: {"after":6}
  run: "rollback"
- no_wait: true
  run: "deploy late3"
- kill: {"before":7}
  run: "wait"
- no_wait: true
  run: "rollback"
- run: "pass 448"
- run: "wait"
