down: {"weather":{"lost_replies":0.10372255833283213,"seed":16321685188106324458,"server_errors":0.06556506515708463}}
quirks: {"blue_green_swaps_groups":true,"container_instances_outlive_hosts":true,"provider_blocks_group_deletion":true}
rounds:
- luck: {"weather":{"expiry":181,"seed":14966309626991466960,"server_errors":0.04994829182770275}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, memory: 1GiB, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, volumes: {files: {efs: true}}, mounts: {files: /files}, discovery: true}
- luck: {"stale_reads":5,"weather":{"expiry":124,"kill":{"before":12},"seed":13497052064368811068,"server_errors":0.14628704483656926,"throttles":0.14020763794574487}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, memory: 1GiB, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, volumes: {files: {efs: true}}, mounts: {files: /files}}
- luck: {"weather":{"seed":15911633193516973629}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    cluster: {insights: true}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {strategy: canary, interval: 1m, bake: 0m}, memory: 1GiB, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, volumes: {files: {efs: true}}, mounts: {files: /files}}
seed: 1184
