# A release that replaced a failing one with a new port fails too, and falls back to the first port.
images: {"shop/web:crash1":{"behaviour":"crash","paths":["/"],"ports":[8080],"starts_after":"0ms"},"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late4":{"behaviour":{"exits":{"after":"40000ms","code":1}},"paths":["/up"],"ports":[8080],"starts_after":"0ms"}}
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
      deploy: {strategy: blue-green, bake: 1m}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"blue_green_swaps_groups":true}
seed: 69005
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:crash1
        port: 8080
        count: 1
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: blue-green, bake: 1m}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- run: "pass 177"
- run: "restart"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:late4
        port: 8080
        count: 1
        env: {MODE: m4}
        http: {path: /*, public: true, health_check: /up}
        deploy: {strategy: blue-green, bake: 1m}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- run: "scale 3"
- run: "restart"
- run: "pass 199"
- run: "wait"
