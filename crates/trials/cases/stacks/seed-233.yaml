down: {"weather":{"kill":{"after":28},"lost_replies":0.13104711323744453,"seed":15569210198914584739,"throttles":0.019797549989626916}}
quirks: {"container_instances_outlive_hosts":true,"provider_blocks_group_deletion":true}
rounds:
- luck: {"weather":{"kill":{"before":5},"seed":15593929432662682039,"server_errors":0.13188670176069273,"throttles":0.018315226407787204}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    services:
      api: {image: 'nginx:2', port: 8080, nlb: {protocol: tcp}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, service_connect: true}
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*}, count: 2, env: {MODE: a}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, discovery: true, logs: {retention: 7}}
- luck: {"stale_reads":3,"weather":{"seed":2470039865266165967}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    services:
      api: {image: 'nginx:1', port: 8080, nlb: {protocol: tcp}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, service_connect: true}
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*}, count: 2, env: {MODE: a}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, discovery: true, logs: {retention: 7}}
- luck: {"stale_reads":8,"weather":{"kill":{"after":30},"seed":8284703117378636144,"server_errors":0.11574681323431205,"throttles":0.04638252345368926}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    load_balancers: {public: {idle_timeout: 5m}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    services:
      api: {image: 'nginx:1', port: 8080, nlb: {protocol: tcp}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, service_connect: true}
seed: 233
