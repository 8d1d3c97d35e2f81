# The second group is not dropped by the plan after a release.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"page_size":2,"stale_reads":8,"weather":{"lost_replies":0.057572500620160706,"seed":5845623328709067772}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: '${ECR}/app:v1', port: 80, http: {path: /api/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {max_percent: 300, keep_revisions: 2}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, iam: {task_role: starter, execution_role: starter}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], logs: {retention: 7}}
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, service_connect: true, logs: {retention: 7}}
- luck: {"weather":{"kill":{"before":16},"seed":2274426962330137883,"server_errors":0.03753999476804627}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: '${ECR}/app:v1', port: 80, http: {path: /api/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {max_percent: 300, keep_revisions: 2}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, iam: {task_role: starter, execution_role: starter}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], logs: {retention: 7}}
      web: {image: 'nginx:1', port: 8080, http: {path: [/web/*, /v2/web/*], public: true, health_check: /up}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, service_connect: true, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
  rival: {"is_behind":true}
- drift: "role/report.task"
  luck: {"stale_reads":8,"weather":{"denial":170,"kill":{"before":34},"seed":17576322903432729366,"throttles":0.016945497871649083}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: '${ECR}/app:v1', port: 80, http: {path: /api/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {max_percent: 300, keep_revisions: 2}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, iam: {task_role: starter, execution_role: starter}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], logs: {retention: 7}}
      web: {image: 'nginx:1', port: 8080, http: {path: [/web/*, /v2/web/*], public: true, health_check: /up}, count: {min: 1, max: 3, cpu_percent: 60}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, service_connect: true, logs: {retention: 7}}
seed: 5642
