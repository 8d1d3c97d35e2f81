# The old group keeps its health check, though CodeDeploy has yet to make the new task set.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {controller: codedeploy, strategy: blue-green, bake: 0m, approval: true, alarms: [errors]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true,"first_deployment_on_primary_group":true,"oldest_deployments_first":true,"reconciles_split_traffic":true}
seed: 1077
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
        deploy: {controller: codedeploy, strategy: blue-green, bake: 0m, approval: true, alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- run: "pass 80"
- run: "promote"
- kill: {"after":8}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 2
        env: {MODE: m4}
        http: {path: /*, public: true, health_check: /up}
        deploy: {controller: codedeploy, strategy: blue-green, bake: 0m, approval: true, alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- no_wait: true
  run: "up"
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
        deploy: {controller: codedeploy, strategy: blue-green, bake: 0m, approval: true, alarms: [errors]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  no_wait: true
  run: "up"
- run: "promote"
- run: "wait"
