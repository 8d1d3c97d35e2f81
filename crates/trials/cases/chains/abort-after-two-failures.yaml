# The job goes back to the verified image, and not to one that failed on the way.
images: {"shop/web:crash2":{"behaviour":"crash","starts_after":"0ms"},"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late1":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
      deploy: {strategy: rolling}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"current_deployment_only_while_active":true,"reconciles_split_traffic":true}
seed: 1571
steps:
- run: "deploy late1"
- run: "deploy crash2"
- no_wait: true
  run: "deploy good3"
- no_wait: true
  run: "deploy good3"
- run: "abort"
- run: "wait"
