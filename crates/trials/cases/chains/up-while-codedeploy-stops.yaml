# A deployment that has been told to stop is not what up goes by.
images: {"shop/web:crash1":{"behaviour":"crash","starts_after":"0ms"},"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"first_deployment_on_primary_group":true}
seed: 1329
steps:
- kill: {"after":6}
  run: "deploy crash1"
- run: "deploy crash1"
- run: "wait"
- run: "up"
- no_wait: true
  run: "rollback"
- run: "wait"
