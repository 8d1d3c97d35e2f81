down: {"weather":{"seed":3133480436559712698,"throttles":0.1003907993194154}}
quirks: {"blue_green_swaps_groups":true,"container_instances_outlive_hosts":true,"reconciles_split_traffic":true}
rounds:
- luck: {"stale_reads":9,"weather":{"lost_replies":0.017582363250189813,"seed":8261015666726858122}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    load_balancers: {public: {listener: '${LISTENER}'}}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      api: {image: '${ECR}/app:v1', port: 8080, http: {path: /api/*, public: true}, capacity: fargate-spot, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, allow: [10.9.0.0/16], discovery: true}
      web: {image: 'nginx:1', port: 80, http: {host: web.example.com, public: true, stickiness: 1h, drain: 5s}, env: {MODE: a}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, logs: {retention: 7}}
- drift: "role/report.execution"
  luck: {"weather":{"seed":11454450236625935517,"server_errors":0.10346736727038887}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    load_balancers: {public: {listener: '${LISTENER}'}}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      api: {image: '${ECR}/app:v1', port: 8080, http: {path: /api/*, public: true}, capacity: fargate-spot, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, allow: [10.9.0.0/16], discovery: true}
      web: {image: 'nginx:1', port: 80, http: {host: web.example.com, public: true, stickiness: 1h, drain: 5s}, env: {MODE: a}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, logs: {retention: 7}}
seed: 549
