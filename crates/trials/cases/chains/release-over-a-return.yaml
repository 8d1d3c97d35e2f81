# ECS no longer lists the failed deployment, and would still roll back to it.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late2":{"behaviour":{"exits":{"after":"40000ms","code":1}},"starts_after":"0ms"}}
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
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true,"first_deployment_on_primary_group":true,"oldest_deployments_first":true,"reconciles_split_traffic":true}
seed: 10283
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
        http: {path: /*, public: true, health_check: /up}
        deploy: {strategy: rolling}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "deploy late2"
- run: "promote"
- kill: {"before":6}
  no_wait: true
  run: "up"
- no_wait: true
  run: "up"
- run: "wait"
- kill: {"before":9}
  run: "deploy good7"
- run: "pass 107"
- kill: {"before":10}
  run: "promote"
- run: "wait"
