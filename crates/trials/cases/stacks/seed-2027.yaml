down: {"weather":{"denial":82,"expiry":42,"lost_replies":0.03211847012079105,"seed":11630384601649889609,"throttles":0.024418612980465913}}
quirks: {"blue_green_swaps_groups":true,"container_instances_outlive_hosts":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"weather":{"denial":187,"lost_replies":0.05701812980402103,"seed":3079172099896938811,"server_errors":0.10500041232804913,"throttles":0.06403939735520395}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    capacity: {hosts: {instance_type: m6i.2xlarge, min: 1, max: 8, disk: 50GiB}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, env: {MODE: a}, secrets: {A: {secret: database, key: password}}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {strategy: blue-green, bake: 0m}, capacity: hosts, memory: 512, logs: {retention: 7}}
- luck: {"page_size":3,"stale_reads":7,"weather":{"denial":136,"kill":{"before":23},"seed":12425762882947381988}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    capacity: {hosts: {instance_type: m6i.2xlarge, min: 1, max: 8, disk: 50GiB}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, env: {MODE: a}, secrets: {A: {secret: database, key: password}}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, capacity: hosts, memory: 512, logs: {retention: 7}}
- luck: {"weather":{"seed":4955475955070285996}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, env: {MODE: a}, secrets: {A: {secret: database, key: password}}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, memory: 1GiB, logs: {retention: 7}}
seed: 2027
