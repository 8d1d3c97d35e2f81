# The abort also passed over an up that was never approved, whose image then stays out.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good4":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late7":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
      deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, approval: true, before: [migrate], alarms: [errors]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"oldest_deployments_first":true,"rewords_errors":true}
seed: 55763
steps:
- job_fails: true
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 2
        env: {MODE: m1}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, approval: true, before: [migrate], alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- kill: {"before":11}
  run: "abort"
- run: "wait"
- kill: {"after":3}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good4
        port: 80
        count: 2
        env: {MODE: m1}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, approval: true, before: [migrate], alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "up"
- run: "wait"
- kill: {"before":4}
  no_wait: true
  run: "deploy late7"
- run: "pass 166"
- no_wait: true
  run: "deploy late7"
- run: "abort"
- kill: {"at":93}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good4
        port: 8080
        count: 2
        env: {MODE: m1}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, approval: true, before: [migrate], alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  no_wait: true
  run: "up"
- run: "wait"
