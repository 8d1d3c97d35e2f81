images: {"shop/web:crash1":{"behaviour":"crash","starts_after":"0ms"},"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
quirks: {"reconciles_split_traffic":true}
seed: 107441
steps:
- run: "deploy crash1"
- no_wait: true
  run: "rollback"
- run: "pass 72"
- kill: {"before":11}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 2
        env: {MODE: m4}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: rolling}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "abort"
- run: "wait"
