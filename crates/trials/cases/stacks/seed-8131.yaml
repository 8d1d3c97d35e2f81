down: {"page_size":1,"stale_reads":6,"weather":{"lost_replies":0.0001217341323433402,"seed":3474243607308877150,"server_errors":0.05718305255906135}}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"weather":{"lost_replies":0.07428939693179791,"seed":13289357679635397104,"server_errors":0.06263390888056254}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    iam: {permissions_boundary: '${BOUNDARY}'}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: '${ECR}/app:v1', port: 80, capacity: hosts, memory: 512, network_mode: bridge, env: {MODE: a}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, capacity: hosts, memory: 512, network_mode: bridge, logs: {retention: 7}}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}}
  rival: {"delay":47}
- luck: {"page_size":3,"weather":{"expiry":141,"kill":{"before":5},"seed":5016307637084400256,"server_errors":0.0864258861353938}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: '${ECR}/app:v1', port: 80, capacity: hosts, memory: 512, network_mode: bridge, env: {MODE: a}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, logs: {retention: 7}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, capacity: hosts, memory: 512, network_mode: bridge, logs: {retention: 7}}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}}
- luck: {"stale_reads":3,"weather":{"kill":{"before":3},"seed":8377410350109050498}}
  manifest: |
    name: shop
    tags: {team: b, tier: gold}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: '${ECR}/app:v1', port: 80, capacity: hosts, memory: 512, network_mode: bridge, env: {MODE: a}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, logs: {retention: 7}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, capacity: hosts, memory: 512, network_mode: bridge, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, logs: {retention: 7}}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}}
seed: 8131
