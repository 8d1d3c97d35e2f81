# ECS goes back to the last deployment that it completed, and so must the job.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:slow1":{"behaviour":"healthy","starts_after":"25000ms"}}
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
      deploy: {strategy: blue-green, bake: 1m, approval: true}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
quirks: {"blue_green_swaps_groups":true}
seed: 32933
steps:
- kill: {"at":5}
  run: "deploy slow1"
- run: "pass 94"
- run: "deploy slow1"
- run: "promote"
- run: "up"
- kill: {"after":5}
  run: "deploy good6"
- run: "deploy good6"
- kill: {"at":102}
  run: "promote"
- manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 1
        env: {MODE: m9}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: blue-green, bake: 1m, approval: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
  run: "up"
- run: "abort"
- run: "wait"
