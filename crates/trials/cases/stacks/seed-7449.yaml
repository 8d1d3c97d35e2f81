down: {"weather":{"kill":{"after":16},"seed":8515739225351429256,"throttles":0.026001214882028174}}
quirks: {"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true}
rounds:
- luck: {"weather":{"kill":{"before":11},"seed":6339015739055630684,"server_errors":0.04822084790124279,"throttles":0.060337037087106395}}
  manifest: |
    name: shop
    network: {endpoints: [s3, logs]}
    tags: {team: b, tier: gold}
    cluster: {existing: platform}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, volumes: {files: {efs: true}}, mounts: {files: /files}, exec: true}
  rival: {"delay":30}
- luck: {"page_size":3,"weather":{"denial":187,"seed":14446877307429354617}}
  manifest: |
    name: shop
    network: {endpoints: [s3, logs]}
    tags: {team: b, tier: gold}
    cluster: {existing: platform}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*, public: true}, deploy: {before: [report]}, volumes: {files: {efs: true}}, mounts: {files: /files}, exec: true}
  rival: {"is_behind":true}
- luck: {"weather":{"kill":{"after":8},"lost_replies":0.13326122433460127,"seed":9736502927313244268}}
  manifest: |
    name: shop
    network: {endpoints: [s3, logs]}
    tags: {team: b, tier: gold}
    cluster: {existing: platform}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*, public: true}, deploy: {before: [report]}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, volumes: {files: {efs: true}}, mounts: {files: /files}, exec: true, logs: {retention: 7}}
seed: 7449
