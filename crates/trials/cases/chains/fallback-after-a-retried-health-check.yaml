# The second try of a release gives both groups its health check, which the fallback would fail.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late4":{"behaviour":{"exits":{"after":"40000ms","code":1}},"paths":["/up"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, alarms: [errors]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"oldest_deployments_first":true}
seed: 32381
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
        deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- run: "promote"
- run: "wait"
- kill: {"before":8}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:late4
        port: 80
        count: 2
        env: {MODE: m4}
        http: {path: /*, public: true, health_check: /up}
        deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "pass 540"
- run: "up"
- run: "wait"
