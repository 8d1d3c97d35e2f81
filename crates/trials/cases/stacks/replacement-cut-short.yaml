# Of two services with one key, the plan goes by the new one.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true,"provider_blocks_group_deletion":true}
rounds:
- asks: true
  luck: {"weather":{"denial":43,"kill":{"after":6},"lost_replies":0.01911704548432602,"seed":8179342798476691844,"server_errors":0.1370307662652896,"throttles":0.14939281323348122}}
  manifest: |
    name: shop
    network: {cidr: 10.20.0.0/16}
    tags: {team: b, tier: gold}
    cluster: {existing: platform}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], discovery: true}
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, iam: {policies: '${READER}'}}
- drift: "role/web.task"
  luck: {"weather":{"denial":138,"kill":{"after":23},"lost_replies":0.1148487905142828,"seed":16155817116884315538}}
  manifest: |
    name: shop
    network: {cidr: 10.20.0.0/16}
    tags: {team: b, tier: gold}
    cluster: {insights: true}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], discovery: true}
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, iam: {policies: '${READER}'}}
seed: 5680
