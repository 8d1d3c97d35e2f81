# A service on its hosts' network holds a namespace that has to be deleted first.
down: {"weather":{}}
quirks: {"container_instances_outlive_hosts":true,"provider_blocks_group_deletion":true}
rounds:
- luck: {"weather":{"seed":17459316309331842424,"throttles":0.008383495077721107}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    iam: {permissions_boundary: '${BOUNDARY}'}
    capacity: {hosts: {instance_type: m6i.2xlarge, min: 1, max: 8, disk: 50GiB}}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*}, capacity: hosts, memory: 512, network_mode: bridge, discovery: true, logs: {retention: 7}}
- luck: {"weather":{}}
  manifest: |
    name: shop
    network: {nat: none}
    cluster: {insights: true}
    iam: {permissions_boundary: '${BOUNDARY}'}
    capacity: {hosts: {instance_type: m6i.2xlarge, min: 1, max: 8, disk: 50GiB}}
    services:
      web: {image: 'nginx:2', port: 80, http: {host: web.example.com, public: true, stickiness: 1h, drain: 5s}, capacity: hosts, memory: 512, network_mode: bridge, discovery: true, logs: {retention: 7}}
seed: 25358
