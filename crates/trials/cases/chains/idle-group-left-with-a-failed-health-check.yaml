# The next up sets the idle group's health check before it releases.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good4":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good5":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {controller: codedeploy, strategy: canary, interval: 1m, bake: 1m, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"reconciles_split_traffic":true}
seed: 6717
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
        http: {path: /*, public: true, health_check: /up}
        deploy: {controller: codedeploy, strategy: canary, interval: 1m, bake: 1m, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "up"
- run: "promote"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good4
        port: 80
        count: 1
        env: {MODE: m4}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: canary, interval: 1m, bake: 1m, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good5
        port: 80
        count: 1
        env: {MODE: m4}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: canary, interval: 1m, bake: 1m, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "pass 303"
- run: "up"
- run: "wait"
