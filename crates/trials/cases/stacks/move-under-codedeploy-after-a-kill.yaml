# The run after a killed move waits for the new service before the old one goes, though its revision is verified.
down: {"weather":{}}
quirks: {"codedeploy_drops_old_group":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"rewords_errors":true}
rounds:
- luck: {"stale_reads":8,"weather":{"seed":13042503281991520514,"server_errors":0.04428524427206575}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    databases: {main: {engine: postgres, version: 17, final_snapshot: false}}
    caches: {jobs: {}}
    buckets: {media: {}}
    queues: {mail: {visibility_timeout: 5m, retention: 1d, max_receives: 2}}
    secrets: {key: {generate: 32}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, deploy: {strategy: blue-green, bake: 0m}, env: {MODE: a}, service_connect: true, logs: {retention: 7}, uses: {HOST: databases.main.host, REDIS: caches.jobs, KEY: secrets.key}, files: {/site: site}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, uses: {DB: databases.main, MEDIA: buckets.media}, files: {/site: site}}
  rival: {}
- asks: true
  luck: {"stale_reads":4,"weather":{"lost_replies":0.10675787961421405,"seed":3353949830041128336}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    databases: {main: {engine: postgres, version: 17, final_snapshot: false, class: db.t4g.small}}
    caches: {jobs: {eviction: allkeys-lru}}
    buckets: {media: {}}
    queues: {mail: {}}
    secrets: {key: {generate: 32}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, deploy: {strategy: blue-green, bake: 0m}, env: {MODE: a}, service_connect: true, logs: {retention: 7}, uses: {HOST: databases.main.host, REDIS: caches.jobs, KEY: secrets.key}, files: {/site: site}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, logs: {retention: 7}, uses: {DB: databases.main, MEDIA: buckets.media}, files: {/site: site}}
- luck: {"weather":{"kill":{"before":15},"seed":14520083523062250999,"server_errors":0.07175186156502404}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    databases: {main: {engine: postgres, version: 17, final_snapshot: false, class: db.t4g.small}}
    caches: {jobs: {eviction: allkeys-lru}}
    buckets: {media: {}}
    queues: {mail: {}}
    secrets: {key: {generate: 32}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, deploy: {strategy: blue-green, bake: 0m}, env: {MODE: a}, service_connect: true, logs: {retention: 7}, uses: {HOST: databases.main.host, REDIS: caches.jobs, KEY: secrets.key}, files: {/app/config/features.yml: app/features.yml}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, logs: {retention: 7}, uses: {DB: databases.main, MEDIA: buckets.media}, files: {/site: site}}
seed: 151216
