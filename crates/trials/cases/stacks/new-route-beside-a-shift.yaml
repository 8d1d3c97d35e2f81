# A new route takes requests from a service that shifts its traffic in the same run.
down: {"weather":{}}
quirks: {"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"stale_reads":8,"weather":{"kill":{"after":29},"lost_replies":0.054270262049235816,"seed":4171226514864203192,"throttles":0.05219978538841891}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}, capacity: fargate-spot, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, logs: {retention: 7}}
- luck: {"stale_reads":9,"weather":{"denial":51,"lost_replies":0.11645421950788984,"seed":8387260371695754711}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}, capacity: fargate-spot, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, exec: true, logs: {retention: 7}}
      worker: {image: '${ECR}/app:v1', port: 80, http: {path: /web/worker/*, public: true}, count: 2, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, connects_to: [{security_group: sg-db, port: 5432}]}
seed: 16512
