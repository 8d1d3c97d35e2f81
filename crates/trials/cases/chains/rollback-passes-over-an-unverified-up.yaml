# A rollback passes over an unverified up, so the same up must not succeed on the older image.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late1":{"behaviour":{"exits":{"after":"40000ms","code":1}},"paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {strategy: canary, interval: 1m, bake: 0m, before: [migrate], alarms: [errors]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"current_deployment_only_while_active":true,"first_deployment_on_primary_group":true,"oldest_deployments_first":true,"reconciles_split_traffic":true}
seed: 68089
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:late1
        port: 80
        count: 1
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: canary, interval: 1m, bake: 0m, before: [migrate], alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  no_wait: true
  run: "up"
- run: "pass 591"
- run: "deploy good3"
- kill: {"before":4}
  run: "rollback"
- kill: {"at":90}
  no_wait: true
  run: "rollback"
- run: "pass 477"
- no_wait: true
  run: "up"
- run: "promote"
- run: "wait"
