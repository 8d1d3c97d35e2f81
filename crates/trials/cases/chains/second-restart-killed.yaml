# A second `restart` of a canary is killed once it has rolled the first back, and `wait` says that neither took place.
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
      deploy: {strategy: canary, interval: 1m, bake: 0m}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"current_deployment_only_while_active":true,"oldest_deployments_first":true,"rewords_errors":true}
seed: 105831
steps:
- kill: {"before":10}
  run: "deploy good1"
- run: "deploy good1"
- kill: {"at":70}
  run: "up"
- kill: {"before":9}
  run: "wait"
- run: "pass 413"
- kill: {"before":5}
  run: "wait"
- kill: {"before":6}
  run: "restart"
- kill: {"at":74}
  run: "restart"
- run: "wait"
- run: "wait"
- run: "scale 3"
- run: "wait"
- run: "restart"
- run: "wait"
