# It goes back to the rollback's revision, and not to the one that was undone.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late6":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
      deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"oldest_deployments_first":true,"reconciles_split_traffic":true}
seed: 11909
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
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- no_wait: true
  run: "rollback"
- no_wait: true
  run: "rollback"
- kill: {"after":8}
  run: "deploy good4"
- run: "wait"
- run: "deploy late6"
- run: "deploy late6"
- run: "wait"
