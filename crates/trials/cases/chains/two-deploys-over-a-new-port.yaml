# The second deploy also has to send the port again.
images: {"shop/web:crash1":{"behaviour":"crash","paths":["/"],"ports":[8080],"starts_after":"0ms"},"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late4":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
      deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, approval: true}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"blue_green_swaps_groups":true,"current_deployment_only_while_active":true,"oldest_deployments_first":true}
seed: 2947
steps:
- kill: {"after":6}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:crash1
        port: 8080
        count: 1
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, approval: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- no_wait: true
  run: "up"
- run: "deploy good3"
- run: "deploy late4"
- run: "pass 18"
- kill: {"before":11}
  run: "promote"
- run: "wait"
