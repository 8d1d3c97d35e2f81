images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good1":{"behaviour":"healthy","paths":["/up"],"ports":[80],"starts_after":"0ms"},"shop/web:late4":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
      deploy: {strategy: rolling, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true}
seed: 85891
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good1
        port: 80
        count: 1
        env: {MODE: m1}
        http: {path: /*, public: true, health_check: /up}
        deploy: {strategy: rolling, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "promote"
- kill: {"before":9}
  run: "rollback"
- run: "deploy late4"
- kill: {"at":19}
  run: "rollback"
- run: "pass 223"
- run: "rollback"
- job_fails: true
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
        deploy: {strategy: rolling, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  no_wait: true
  run: "up"
- run: "pass 325"
- run: "promote"
- run: "wait"
