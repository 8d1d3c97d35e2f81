# One service drops a path that a new service's `/*` takes, once that is healthy.
down: {"weather":{}}
has_scp: true
quirks: {"blue_green_swaps_groups":true,"provider_blocks_group_deletion":true,"rewords_errors":true}
rounds:
- luck: {"page_size":1,"stale_reads":5,"weather":{"seed":5116075599743091040,"server_errors":0.11196073070426775,"throttles":0.09319926045579496}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    load_balancers: {public: {listener: '${LISTENER}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, env: {MODE: a}, secrets: {A: {secret: database, key: password}}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, iam: {policies: '${READER}'}, service_connect: true}
- drift: "role/web.task"
  luck: {"page_size":3,"weather":{"seed":12159260577487010516,"server_errors":0.14219672072734518,"throttles":0.12242973020040732}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    load_balancers: {public: {listener: '${LISTENER}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, env: {MODE: a}, secrets: {A: {secret: database, key: password}}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, iam: {policies: '${READER}'}, service_connect: true}
  rival: {"delay":33}
- luck: {"weather":{"seed":14500441793764152601}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    load_balancers: {public: {listener: '${LISTENER}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /*, public: true}, env: {MODE: a}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, discovery: true, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
      web: {image: 'nginx:1', port: 80, http: {host: web.example.com, public: true, stickiness: 1h, drain: 5s}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, env: {MODE: a}, secrets: {A: {secret: database, key: password}}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, iam: {policies: '${READER}'}, service_connect: true}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}, singleton: true, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, secrets: {A: {secret: database, key: password}}, discovery: true}
seed: 68934
