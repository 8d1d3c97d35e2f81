# An up is killed in its job while a rollback is under way, and its repeat must still let that finish.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"}}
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
      deploy: {strategy: blue-green, bake: 1m, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"codedeploy_drops_old_group":true}
seed: 71567
steps:
- kill: {"at":113}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 1
        env: {MODE: m1}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: blue-green, bake: 1m, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  run: "up"
- run: "pass 471"
- run: "up"
- no_wait: true
  run: "up"
- run: "abort"
- run: "scale 3"
- kill: {"after":11}
  no_wait: true
  run: "rollback"
- kill: {"at":28}
  no_wait: true
  run: "rollback"
- kill: {"after":10}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web:
        image: shop/web:first
        port: 80
        count: 1
        env: {MODE: m9}
        http: {path: /*, public: true, health_check: /}
        deploy: {strategy: blue-green, bake: 1m, before: [migrate]}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
      migrate: {from: web, command: [migrate]}
  no_wait: true
  run: "up"
- no_wait: true
  run: "up"
- run: "abort"
- run: "wait"
