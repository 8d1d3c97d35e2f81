# ElastiCache would refuse the repeat of a change to a subnet group, so ecsmith looks for the change instead.
down: {"weather":{}}
quirks: {"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true,"rewords_errors":true}
rounds:
- luck: {"weather":{"kill":{"after":12},"seed":14543214472851720353,"server_errors":0.056119133900099795,"throttles":0.09789651288039618}}
  manifest: |
    name: shop
    network: {nat: per-zone}
    cluster: {existing: platform}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    databases: {main: {engine: postgres, version: 17, final_snapshot: false}}
    caches: {jobs: {node_type: cache.t4g.small}}
    buckets: {media: {}}
    queues: {mail: {visibility_timeout: 5m, retention: 1d, max_receives: 2}}
    secrets: {key: {generate: 32}}
    services:
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*, public: true}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, allow: [10.9.0.0/16], discovery: true, logs: {retention: 7}, uses: {DB: databases.main, MEDIA: buckets.media}}
- luck: {"weather":{"lost_replies":0.10924273359412896,"seed":17302082230407503126,"server_errors":0.08605000746260572}}
  manifest: |
    name: shop
    network: {zones: 3}
    cluster: {existing: platform}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    databases: {main: {engine: postgres, version: 17, final_snapshot: false}}
    caches: {jobs: {node_type: cache.t4g.small}}
    buckets: {media: {}}
    queues: {mail: {visibility_timeout: 5m, retention: 1d, max_receives: 2}}
    secrets: {key: {generate: 32}}
    services:
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*, public: true}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, allow: [10.9.0.0/16], discovery: true, logs: {retention: 7}, uses: {DB: databases.main, MEDIA: buckets.media}}
seed: 138832
