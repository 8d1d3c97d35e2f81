# A release comes while the one before it is moments from success.
images: {"shop/web:first":{"behaviour":"healthy","paths":["/"],"ports":[80],"starts_after":"0ms"},"shop/web:slow5":{"behaviour":"healthy","starts_after":"25000ms"},"shop/web:slow7":{"behaviour":"healthy","starts_after":"25000ms"}}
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
      deploy: {strategy: linear, percent: 50, interval: 1m, bake: 0m, approval: true, before: [migrate], alarms: [errors]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
quirks: {"codedeploy_drops_old_group":true,"oldest_deployments_first":true,"reconciles_split_traffic":true}
seed: 16765
steps:
- no_wait: true
  run: "deploy good1"
- run: "pass 14"
- kill: {"at":65}
  run: "promote"
- run: "deploy good4"
- run: "deploy slow5"
- kill: {"after":5}
  run: "deploy slow5"
- job_fails: true
  run: "deploy slow7"
- kill: {"after":4}
  run: "deploy slow7"
- kill: {"before":7}
  run: "abort"
- no_wait: true
  run: "rollback"
- run: "pass 109"
- run: "wait"
