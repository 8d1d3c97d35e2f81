# One service drops a path while another widens its rule to `/*`.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true}
rounds:
- luck: {"stale_reads":10,"weather":{"denial":128,"seed":17207624565629724108,"server_errors":0.11950259699139551}}
  manifest: |
    name: shop
    network: {nat: per-zone}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, singleton: true, env: {MODE: a}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: 2, capacity: hosts, memory: 512, network_mode: bridge, secrets: {A: {secret: database, key: password}}}
- luck: {"page_size":3,"weather":{"kill":{"before":33},"seed":7975454081415707415,"server_errors":0.07157409777014462}}
  manifest: |
    name: shop
    network: {zones: 3}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, singleton: true, env: {MODE: a}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: 2, capacity: hosts, memory: 512, network_mode: bridge, secrets: {A: {secret: database, key: password}}, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
- drift: "security_group/balancer.public"
  luck: {"weather":{"kill":{"before":16},"lost_replies":0.049348824905472974,"seed":9867881571940504662,"server_errors":0.04801135751487278}}
  manifest: |
    name: shop
    network: {zones: 3}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /*, public: true}, singleton: true, env: {MODE: a}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}}
      web: {image: 'nginx:1', port: 80, http: {host: web.example.com, public: true, stickiness: 1h, drain: 5s}, count: 2, capacity: hosts, memory: 512, network_mode: bridge, secrets: {A: {secret: database, key: password}}, logs: {retention: 7}}
  rival: {}
seed: 62410
