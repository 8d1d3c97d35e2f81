# The run ends a moment after it makes a security group that needs no rule.
down: {"weather":{}}
quirks: {"codedeploy_drops_old_group":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true}
rounds:
- luck: {"weather":{"denial":167,"kill":{"after":2},"seed":17283093342282948055,"server_errors":0.010699726310908726}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, env: {MODE: a}, exec: true, service_connect: true}
- drift: "log_group/web"
  luck: {"weather":{"denial":93,"seed":9713407423187420107}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, env: {MODE: a}, exec: true, allow: [10.9.0.0/16], service_connect: true}
seed: 17418
