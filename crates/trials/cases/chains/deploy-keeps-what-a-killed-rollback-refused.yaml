# A rollback is killed before it moves anything, and a deploy then carries the settings on.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late6":{"behaviour":{"exits":{"after":"40000ms","code":1}},"paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
quirks: {"reconciles_split_traffic":true,"rewords_errors":true}
seed: 63971
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 2
        env: {MODE: m1}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: rolling}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "pass 319"
- kill: {"before":5}
  no_wait: true
  run: "rollback"
- run: "deploy good4"
- kill: {"after":7}
  run: "deploy good4"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:late6
        port: 80
        count: 2
        env: {MODE: m1}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: rolling}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "wait"
