images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {controller: codedeploy, strategy: canary, interval: 1m, bake: 1m, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"rewords_errors":true}
seed: 108937
steps:
- no_wait: true
  run: "deploy good1"
- run: "pass 37"
- run: "wait"
- no_wait: true
  run: "deploy good4"
- run: "pass 60"
- run: "abort"
- run: "abort"
- run: "promote"
- run: "promote"
- kill: {"after":2}
  run: "abort"
- run: "abort"
- run: "wait"
