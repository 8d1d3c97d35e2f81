# The hosts drain under the singleton's percentages, before the service has its new ones.
down: {"weather":{}}
has_scp: true
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"weather":{"seed":4539516710681553876,"throttles":0.09177479214733125}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    load_balancers: {public: {listener: '${LISTENER}'}}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    capacity: {hosts: {instance_types: [m6i.xlarge, m5.xlarge], min: 1, max: 8, spot: true}}
    alerts: {notify: a@example.com}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, deploy: {rollback_on: {error_percent: 2}, max_percent: 300, keep_revisions: 2}, logs: {retention: 7}}
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*, public: true}, singleton: true, capacity: hosts, memory: 512, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, secrets: {A: {secret: database, key: password}}, exec: true}
- luck: {"weather":{"seed":10834706803297006243,"server_errors":0.02185432240354637}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    load_balancers: {public: {listener: '${LISTENER}'}}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    capacity: {hosts: {instance_types: [m6i.xlarge, m5.xlarge], min: 1, max: 8, spot: true}}
    alerts: {notify: a@example.com}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, deploy: {rollback_on: {error_percent: 2}, max_percent: 300, keep_revisions: 2}, iam: {policies: '${READER}'}, logs: {retention: 7}}
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*, public: true}, singleton: true, capacity: hosts, memory: 512, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, exec: true}
- luck: {"stale_reads":3,"weather":{"expiry":36,"lost_replies":0.08376442154016903,"seed":14984384383117666734}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    load_balancers: {public: {listener: '${LISTENER}'}}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    alerts: {notify: a@example.com}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, deploy: {rollback_on: {error_percent: 2}, max_percent: 300, keep_revisions: 2}, iam: {policies: '${READER}'}, logs: {retention: 7}}
      web: {image: '${ECR}/app:v1', port: 80, deploy: {rollback_on: {error_percent: 2}}, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, capacity: hosts, memory: 512, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, exec: true}
seed: 136892
