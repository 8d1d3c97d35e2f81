# wait goes back to the earlier revision's port as well.
images: {"shop/web:crash1":{"behaviour":"crash","starts_after":"0ms"},"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late5":{"behaviour":{"exits":{"after":"40000ms","code":1}},"paths":["/"],"ports":[8080],"starts_after":"0ms"}}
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
      deploy: {strategy: canary, interval: 1m, bake: 0m, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"blue_green_swaps_groups":true,"first_deployment_on_primary_group":true,"oldest_deployments_first":true,"reconciles_split_traffic":true}
seed: 299
steps:
- kill: {"after":7}
  run: "deploy crash1"
- run: "pass 290"
- kill: {"at":12}
  run: "deploy crash1"
- run: "up"
- kill: {"after":6}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:late5
        port: 8080
        count: 1
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: canary, interval: 1m, bake: 0m, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  no_wait: true
  run: "up"
- no_wait: true
  run: "up"
- run: "wait"
- run: "wait"
