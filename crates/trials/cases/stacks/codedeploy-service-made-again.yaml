# The new service starts in the group that its listener names.
down: {"weather":{}}
quirks: {"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"provider_blocks_group_deletion":true}
rounds:
- luck: {"weather":{"denial":24,"seed":4842408274691260698}}
  manifest: |
    name: shop
    network: {zones: 3}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, env: {MODE: a}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}]}
- luck: {"weather":{"kill":{"before":21},"seed":13650198480217661735,"server_errors":0.09497496862702846,"throttles":0.026177986182714788}}
  manifest: |
    name: shop
    network: {zones: 3}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, env: {MODE: a}, iam: {task_role: starter, execution_role: starter}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}]}
- drift: "log_group/report"
  luck: {"weather":{"denial":198,"seed":7982243617543389881,"server_errors":0.03783125131104465,"throttles":0.11799309031646127}}
  manifest: |
    name: shop
    network: {zones: 3}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, env: {MODE: a}, iam: {task_role: starter, execution_role: starter}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], discovery: true}
seed: 3594
