# The manifest goes back to an image that was never approved, and that an abort passed over.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:good1":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:late6":{"behaviour":{"exits":{"after":"40000ms","code":1}},"paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:slow3":{"behaviour":"healthy","starts_after":"25000ms"}}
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
      deploy: {controller: codedeploy, strategy: blue-green, bake: 0m, approval: true}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"codedeploy_drops_old_group":true,"current_deployment_only_while_active":true,"first_deployment_on_primary_group":true,"oldest_deployments_first":true,"rewords_errors":true}
seed: 71553
steps:
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good1
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: blue-green, bake: 0m, approval: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "up"
- run: "deploy slow3"
- run: "abort"
- run: "rollback"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:late6
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: blue-green, bake: 0m, approval: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:good1
        port: 80
        count: 2
        env: {MODE: m0}
        http: {path: /*, public: true, health_check: /}
        deploy: {controller: codedeploy, strategy: blue-green, bake: 0m, approval: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "abort"
- run: "wait"
