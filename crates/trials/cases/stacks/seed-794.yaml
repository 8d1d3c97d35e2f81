down: {"page_size":1,"weather":{"denial":55,"seed":13441611629445395238,"server_errors":0.04454831237755468,"throttles":0.08690862151500392}}
quirks: {"blue_green_swaps_groups":true,"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true}
rounds:
- luck: {"page_size":3,"weather":{"kill":{"after":1},"lost_replies":0.025582541418822404,"seed":2319234169955787150,"throttles":0.013559370640159074}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    iam: {permissions_boundary: '${BOUNDARY}'}
    services:
      web: {image: 'nginx:2', port: 8080, http: {path: /web/*, public: true}, deploy: {max_percent: 300, keep_revisions: 2}, connects_to: [{security_group: sg-db, port: 5432}], discovery: true, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
- luck: {"weather":{"denial":102,"seed":18335575408002633216}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    iam: {permissions_boundary: '${BOUNDARY}'}
    services:
      web: {image: 'nginx:2', port: 8080, http: {path: /web/*, public: true}, deploy: {max_percent: 300, keep_revisions: 2}, connects_to: [{security_group: sg-db, port: 5432}], discovery: true, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}, deploy: {strategy: canary, interval: 1m, bake: 0m}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, iam: {statements: [{actions: ['s3:GetObject'], resources: ['*']}]}}
seed: 794
