# The balancer keeps a zone until the services that are replaced have gone.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true,"container_instances_outlive_hosts":true,"reconciles_split_traffic":true}
rounds:
- luck: {"page_size":2,"weather":{"seed":615310419849253123}}
  manifest: |
    name: shop
    network: {zones: 3}
    cluster: {existing: platform}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, deploy: {before: [report]}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: 2}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}, deploy: {strategy: blue-green, bake: 0m}, iam: {policies: '${READER}'}, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
- luck: {"stale_reads":5,"weather":{"seed":10884740322862099915,"server_errors":0.029742264441736072,"throttles":0.08525978821321507}}
  manifest: |
    name: shop
    network: {nat: none}
    cluster: {insights: true}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, deploy: {before: [report]}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: 2, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}, deploy: {strategy: blue-green, bake: 0m}, iam: {policies: '${READER}'}, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
seed: 1588
