down: {"stale_reads":4,"weather":{"lost_replies":0.08051233318141555,"seed":7723584209314880022}}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"stale_reads":3,"weather":{"expiry":191,"lost_replies":0.015143318371195074,"seed":15917330203948202693}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, secrets: {A: {secret: database, key: password}}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}]}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, secrets: {A: {secret: database, key: password}}, connects_to: [{security_group: sg-db, port: 5432}]}
  rival: {"delay":22}
- drift: "role/web.execution"
  luck: {"weather":{"denial":53,"kill":{"before":8},"seed":10849936961689309656,"server_errors":0.13903427626162895}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, secrets: {A: {secret: database, key: password}}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}]}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, deploy: {strategy: canary, interval: 1m, bake: 0m}, allow: [10.9.0.0/16]}
seed: 5970
