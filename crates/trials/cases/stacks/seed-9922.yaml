down: {"stale_reads":5,"weather":{"seed":8155321999579807999,"throttles":0.07120064012217643}}
quirks: {"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"weather":{"denial":53,"seed":16675958771754396469}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    iam: {permissions_boundary: '${BOUNDARY}'}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, capacity: fargate-spot, env: {MODE: a}, logs: {retention: 7}}
- luck: {"stale_reads":5,"weather":{"seed":11759947260935233844}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {listener: '${LISTENER}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, deploy: {strategy: blue-green, bake: 0m}, capacity: fargate-spot, env: {MODE: a}, exec: true, logs: {retention: 7}}
  spot_lifetime: 303
- luck: {"weather":{"seed":17662530717795212922,"server_errors":0.0035881720078776535}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {listener: '${LISTENER}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, deploy: {strategy: blue-green, bake: 0m}, capacity: fargate-spot, env: {MODE: a}, iam: {task_role: starter, execution_role: starter}, logs: {retention: 7}}
  spot_lifetime: 594
seed: 9922
