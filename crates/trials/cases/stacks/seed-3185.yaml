down: {"page_size":3,"stale_reads":8,"weather":{"denial":155,"seed":6752472908610383529}}
quirks: {"blue_green_swaps_groups":true,"container_instances_outlive_hosts":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"weather":{"denial":145,"seed":16315809137121414928,"server_errors":0.07966419812820573,"throttles":0.06337694203305476}}
  manifest: |
    name: shop
    network: {zones: 3}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, capacity: fargate-spot, iam: {statements: [{actions: ['s3:GetObject'], resources: ['*']}]}, logs: {retention: 7}}
  spot_lifetime: 465
- drift: "cluster/main"
  luck: {"weather":{"seed":17390255926320116554}}
  manifest: |
    name: shop
    network: {zones: 3}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, capacity: fargate-spot, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, iam: {statements: [{actions: ['s3:GetObject'], resources: ['*']}]}, logs: {retention: 7}}
  spot_lifetime: 302
- luck: {"stale_reads":6,"weather":{"seed":17149786115731950631,"throttles":0.10767249104829933}}
  manifest: |
    name: shop
    network: {nat: per-zone}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, capacity: fargate-spot, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, iam: {statements: [{actions: ['s3:GetObject'], resources: ['*']}]}, logs: {retention: 7}}
  spot_lifetime: 201
seed: 3185
