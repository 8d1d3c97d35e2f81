# CodeDeploy had taken the old group off the rule, so an abort sent requests to unchecked tasks.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:slow1":{"behaviour":"healthy","starts_after":"25000ms"},"shop/web:slow7":{"behaviour":"healthy","starts_after":"25000ms"}}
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
quirks: {"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true}
seed: 34471
steps:
- kill: {"at":4}
  run: "deploy slow1"
- run: "deploy slow1"
- no_wait: true
  run: "up"
- run: "pass 46"
- no_wait: true
  run: "up"
- run: "wait"
- no_wait: true
  run: "deploy slow7"
- run: "pass 96"
- kill: {"at":114}
  run: "abort"
- run: "wait"
