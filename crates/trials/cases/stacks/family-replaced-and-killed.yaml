# No grants are kept for a revision of the old family.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true}
rounds:
- luck: {"weather":{"seed":10883507583234354117,"server_errors":0.09847527891738243,"throttles":0.12830484631755643}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, env: {MODE: a}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, iam: {statements: [{actions: ['s3:GetObject'], resources: ['*']}]}, connects_to: [{security_group: sg-db, port: 5432}]}
- luck: {"weather":{"kill":{"before":16},"seed":1962773452000738918,"throttles":0.013968599829883905}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    services:
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*, public: true}, env: {MODE: a}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, iam: {task_role: starter, execution_role: starter}, connects_to: [{security_group: sg-db, port: 5432}]}
seed: 5278
