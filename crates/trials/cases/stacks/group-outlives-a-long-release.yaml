# The hosts' group names the old balancer's until a canary ends, which takes longer than a delete is retried.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"first_deployment_on_primary_group":true,"rewords_errors":true}
rounds:
- luck: {"stale_reads":8,"weather":{"expiry":150,"lost_replies":0.04522958420923922,"seed":7466160216974414139}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    databases: {main: {engine: postgres, version: 17, final_snapshot: false, class: db.t4g.small}}
    caches: {jobs: {}}
    buckets: {media: {}}
    queues: {mail: {}}
    secrets: {key: {generate: 32}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: 'nginx:2', port: 8080, nlb: {protocol: tcp}, deploy: {strategy: canary, interval: 1m, bake: 0m}, env: {MODE: a}, logs: {retention: 7}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, deploy: {strategy: canary, interval: 1m, bake: 0m}, capacity: hosts, memory: 512, network_mode: bridge, secrets: {A: {secret: database, key: password}}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, uses: {DB: databases.main, MEDIA: buckets.media}}
- luck: {"stale_reads":7,"weather":{"kill":{"before":18},"seed":7564353339623533297,"server_errors":0.08287307078987431}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    databases: {main: {engine: postgres, version: 17, final_snapshot: false, class: db.t4g.small}}
    caches: {jobs: {}}
    buckets: {media: {cors: 'https://example.com'}}
    queues: {mail: {visibility_timeout: 5m, retention: 1d, max_receives: 2}}
    secrets: {key: {generate: 32}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: 'nginx:2', port: 8080, nlb: {protocol: tcp}, deploy: {strategy: canary, interval: 1m, bake: 0m}, env: {MODE: a}, iam: {statements: [{actions: ['s3:GetObject'], resources: ['*']}]}, logs: {retention: 7}, files: {/app/config/features.yml: app/features.yml}}
      web: {image: 'nginx:1', port: 80, nlb: {protocol: tcp}, deploy: {strategy: canary, interval: 1m, bake: 0m}, capacity: hosts, memory: 512, network_mode: bridge, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, secrets: {A: {secret: database, key: password}}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, uses: {DB: databases.main, MEDIA: buckets.media}}
seed: 110464
