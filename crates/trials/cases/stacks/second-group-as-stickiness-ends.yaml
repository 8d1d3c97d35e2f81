# A rule names two groups only once the first is no longer sticky.
down: {"weather":{}}
has_scp: true
quirks: {"blue_green_swaps_groups":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"rewords_errors":true}
rounds:
- asks: true
  luck: {"page_size":2,"weather":{"denial":66,"seed":4249213715646920451}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    databases: {main: {engine: postgres, version: 17, final_snapshot: false}}
    caches: {jobs: {eviction: allkeys-lru}}
    buckets: {media: {}}
    queues: {mail: {visibility_timeout: 5m, retention: 1d, max_receives: 2}}
    secrets: {key: {generate: 32}}
    services:
      web: {image: 'nginx:2', port: 8080, http: {host: web.example.com, public: true, stickiness: 1h, drain: 5s}, memory: 1GiB, iam: {policies: '${READER}'}, uses: {DB: databases.main, MEDIA: buckets.media}}
- luck: {"page_size":1,"weather":{"seed":9462971791774637834,"server_errors":0.10622790093435165}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    databases: {main: {engine: postgres, version: 17, final_snapshot: false}}
    caches: {jobs: {eviction: allkeys-lru}}
    buckets: {media: {}}
    queues: {mail: {visibility_timeout: 5m, retention: 1d, max_receives: 2}}
    secrets: {key: {generate: 32}}
    services:
      web: {image: 'nginx:2', port: 8080, http: {path: [/web/*, /v2/web/*], public: true, health_check: /up}, memory: 1GiB, iam: {policies: '${READER}'}, sidecars: {proxy: {image: 'envoy:1', essential: false}}, uses: {DB: databases.main, MEDIA: buckets.media}}
seed: 139048
