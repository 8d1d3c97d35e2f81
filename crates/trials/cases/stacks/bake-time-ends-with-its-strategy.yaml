down: {"weather":{"seed":8463676386236601826,"throttles":0.00880787164891548}}
quirks: {"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"weather":{"seed":4352559835683442252}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    alerts: {notify: a@example.com}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, deploy: {rollback_on: {error_percent: 2}, strategy: blue-green, bake: 5m}, service_connect: true}
- drift: "cluster/main"
  luck: {"page_size":3,"stale_reads":3,"weather":{"seed":14711036511361664300}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    alerts: {notify: a@example.com}
    services:
      web: {image: 'nginx:1', alerts: false, port: 80, deploy: {rollback_on: {error_percent: 2}}, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, service_connect: true}
seed: 87188
