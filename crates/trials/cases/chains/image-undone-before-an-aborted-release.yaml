# An image that was rolled back is still refused once the release of a later manifest has been aborted.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good1":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good3":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {strategy: rolling, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"codedeploy_drops_old_group":true,"reconciles_split_traffic":true}
seed: 143131
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good1
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: rolling, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "rollback"
- kill: {"before":11}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good3
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: rolling, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  no_wait: true
  run: "up"
- run: "abort"
- kill: {"after":10}
  no_wait: true
  run: "deploy good5"
- no_wait: true
  run: "deploy good5"
- run: "abort"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good1
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: rolling, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "wait"
