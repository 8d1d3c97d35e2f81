# A fallback needs its own health check back, since a crash loop can leave both groups with the new one.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late1":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"},"shop/web:late5":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
      deploy: {strategy: canary, interval: 1m, bake: 0m}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"blue_green_swaps_groups":true,"current_deployment_only_while_active":true,"first_deployment_on_primary_group":true}
seed: 25801
steps:
- kill: {"before":11}
  run: "deploy late1"
- run: "pass 400"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 1
        env: {MODE: m3}
        http: {path: /*, public: true, health_check: /up}
        deploy: {strategy: canary, interval: 1m, bake: 0m}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- run: "pass 474"
- run: "deploy late5"
- run: "wait"
