down: {"weather":{"kill":{"before":10},"lost_replies":0.09052861744962679,"seed":11842588999215297731}}
quirks: {"container_instances_outlive_hosts":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"stale_reads":5,"weather":{"kill":{"after":26},"seed":14407157674856098047,"throttles":0.004788817356996789}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      api: {image: 'nginx:2', port: 80, http: {host: api.example.com, public: true, stickiness: 1h, drain: 5s}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, iam: {policies: '${READER}'}, discovery: true}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, exec: true}
- luck: {"stale_reads":8,"weather":{"denial":184,"seed":12939039790189497786}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      api: {image: 'nginx:2', port: 80, http: {path: [/api/*, /v2/api/*], public: true, health_check: /up}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, iam: {policies: '${READER}'}, discovery: true}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, exec: true}
seed: 507
