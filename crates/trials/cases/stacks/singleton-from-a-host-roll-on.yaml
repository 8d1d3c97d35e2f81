# The service became a singleton in the run that rolled its hosts, and could not be started again.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true}
rounds:
- luck: {"weather":{"denial":91,"seed":13142305614896472665,"throttles":0.05450473473754948}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, capacity: fargate-spot, iam: {policies: '${READER}'}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 1, max: 3, cpu_percent: 60}, capacity: hosts, memory: 512, discovery: true}
- drift: "role/api.task"
  luck: {"weather":{"expiry":49,"seed":11907064940352447584,"throttles":0.084139748071869}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 1, max: 3, cpu_percent: 60}, capacity: hosts, memory: 512, discovery: true}
- asks: true
  luck: {"weather":{"kill":{"after":7},"lost_replies":0.0873332972381127,"seed":7602688630031156208,"server_errors":0.10124721799259156}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    capacity: {hosts: {instance_types: [m6i.xlarge, m5.xlarge], min: 1, max: 8, spot: true}}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, singleton: true, capacity: hosts, memory: 512, discovery: true}
      worker: {image: 'nginx:2', port: 80, http: {path: /*, public: true}, capacity: hosts, memory: 512, network_mode: bridge, allow: [10.9.0.0/16], sidecars: {proxy: {image: 'envoy:1', essential: false}}}
seed: 59542
