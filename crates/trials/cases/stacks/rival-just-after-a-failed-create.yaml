# The next run comes before AWS shows the service that a failed run has just made.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true}
rounds:
- asks: true
  luck: {"page_size":1,"weather":{"denial":90,"seed":15375067387535046448}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {listener: '${LISTENER}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, capacity: hosts, memory: 512}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, allow: [10.9.0.0/16], logs: {retention: 7}}
- luck: {"weather":{"seed":8321520759686985902,"throttles":0.1333819140788818}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {listener: '${LISTENER}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*}, allow: [10.9.0.0/16], logs: {retention: 7}}
- luck: {"stale_reads":8,"weather":{"denial":116,"seed":10523734250479736145,"server_errors":0.10185224262810241,"throttles":0.052381251318955456}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {listener: '${LISTENER}'}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}, discovery: true, logs: {retention: 7}}
      web: {image: 'nginx:2', port: 80, http: {path: /web/*}, allow: [10.9.0.0/16], logs: {retention: 7}}
  rival: {"is_behind":true}
seed: 26356
