# A release that is recorded as undone is not verified when it finishes, so a later failure falls back past it.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good5":{"behaviour":"healthy","paths":["/"],"ports":[8080],"starts_after":"0ms"},"shop/web:late8":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
quirks: {"blue_green_swaps_groups":true,"current_deployment_only_while_active":true,"first_deployment_on_primary_group":true,"oldest_deployments_first":true}
seed: 138605
steps:
- no_wait: true
  run: "deploy good1"
- run: "rollback"
- run: "up"
- run: "promote"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good5
        port: 8080
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: rolling}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- no_wait: true
  run: "up"
- kill: {"at":23}
  run: "abort"
- kill: {"after":10}
  run: "deploy late8"
- run: "pass 533"
- run: "deploy late8"
- run: "wait"
