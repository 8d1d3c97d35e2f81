down: {"page_size":1,"weather":{"seed":243409329355918469}}
quirks: {"codedeploy_drops_old_group":true,"provider_blocks_group_deletion":true}
rounds:
- luck: {"weather":{"kill":{"after":29},"seed":6141883477064020747,"throttles":0.051203755725583194}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    capacity: {hosts: {instance_type: m6i.2xlarge, min: 1, max: 8, disk: 50GiB}}
    services:
      api: {image: '${ECR}/app:v1', port: 80, http: {path: /api/*, public: true}, capacity: hosts, memory: 512, network_mode: bridge}
      web: {image: 'nginx:1', port: 80, http: {domain: web.example.com, public: true}, exec: true}
      worker: {image: 'nginx:2', port: 80, http: {path: /worker/*, public: true}, deploy: {strategy: canary, interval: 1m, bake: 0m}, volumes: {files: {efs: true}}, mounts: {files: /files}, discovery: true, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
- luck: {"page_size":1,"stale_reads":6,"weather":{"denial":145,"kill":{"after":16},"seed":5534909873499366540,"throttles":0.05153136730605519}}
  manifest: |
    name: shop
    network: {cidr: 10.20.0.0/16}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    capacity: {hosts: {instance_type: m6i.2xlarge, min: 1, max: 8, disk: 50GiB}}
    services:
      api: {image: '${ECR}/app:v1', port: 80, http: {path: /api/*, public: true}, capacity: hosts, memory: 512, network_mode: bridge}
      web: {image: 'nginx:1', port: 80, http: {domain: web.example.com, public: true}, exec: true}
      worker: {image: 'nginx:2', port: 80, http: {path: /worker/*, public: true}, deploy: {strategy: canary, interval: 1m, bake: 0m}, volumes: {files: {efs: true}}, mounts: {files: /files}, discovery: true, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
  rival: {"is_behind":true}
seed: 2183
