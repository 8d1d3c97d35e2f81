# An up that no longer asks for the failed release closes it.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late1":{"behaviour":{"exits":{"after":"40000ms","code":1}},"paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {strategy: rolling}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"current_deployment_only_while_active":true,"oldest_deployments_first":true,"reconciles_split_traffic":true}
seed: 11971
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:late1
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: rolling}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- run: "wait"
- run: "up"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: rolling}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- kill: {"before":9}
  run: "wait"
- no_wait: true
  run: "rollback"
- run: "pass 161"
- run: "wait"
