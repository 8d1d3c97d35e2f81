# A rule keeps a path until the new rule for that is there.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true}
rounds:
- asks: true
  luck: {"page_size":3,"stale_reads":4,"weather":{"seed":9599896638923160679,"throttles":0.0953004066719105}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    load_balancers: {public: {idle_timeout: 5m}}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:2', port: 80, http: {path: /api/*, public: true}, count: 2, secrets: {A: {secret: database, key: password}}, volumes: {files: {efs: true}}, mounts: {files: /files}, exec: true, logs: {retention: 7}}
      web: {image: 'nginx:2', port: 80, http: {path: [/web/*, /v2/web/*], public: true, health_check: /up}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, allow: [10.9.0.0/16]}
      worker: {image: 'nginx:2', port: 8080, http: {path: /worker/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, exec: true, discovery: true}
  rival: {"delay":38}
- drift: "security_group/service.report"
  luck: {"stale_reads":10,"weather":{"seed":5075141025740772105,"server_errors":0.08749936992383363,"throttles":0.03348200430741897}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    load_balancers: {public: {idle_timeout: 5m}}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:2', port: 80, http: {path: /api/*, public: true}, count: 2, secrets: {A: {secret: database, key: password}}, volumes: {files: {efs: true}}, mounts: {files: /files}, exec: true, logs: {retention: 7}}
      web: {image: 'nginx:2', port: 80, http: {path: [/web/*, /v2/web/*], public: true, health_check: /up}, deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}, allow: [10.9.0.0/16]}
      worker: {image: 'nginx:2', port: 8080, http: {path: /worker/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, exec: true, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], discovery: true}
  rival: {}
- asks: true
  luck: {"weather":{"expiry":96,"seed":15154193349857807403,"server_errors":0.06450341696112602}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    load_balancers: {public: {idle_timeout: 5m}}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: [/web/*, /v2/web/*], public: true, health_check: /up}, deploy: {max_percent: 300, keep_revisions: 2}, allow: [10.9.0.0/16]}
      worker: {image: 'nginx:2', port: 8080, http: {path: /worker/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, exec: true, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], discovery: true}
seed: 7600
