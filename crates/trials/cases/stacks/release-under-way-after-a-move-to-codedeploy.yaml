# A service that was moved to CodeDeploy shows no task sets, and a plan must still see the release that is under way.
down: {"weather":{}}
has_scp: true
quirks: {"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"provider_blocks_group_deletion":true}
rounds:
- luck: {"weather":{"seed":12063817356974225021,"throttles":0.12986831785037414}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {idle_timeout: 5m}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    
    services:
      web: {image: 'nginx:1', port: 8080, deploy: {rollback_on: {error_percent: 2}}, http: {path: /web/*, public: true}, count: 2}
- drift: "security_group/service.web"
  luck: {"weather":{"lost_replies":0.11323239788439168,"seed":16600155238624387257}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    load_balancers: {public: {idle_timeout: 5m}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    
    services:
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, count: 2, deploy: {rollback_on: {error_percent: 2}, controller: codedeploy, strategy: blue-green, bake: 5m}}
- luck: {"weather":{"expiry":154,"lost_replies":0.12491113659682218,"seed":12927723331326639854}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    load_balancers: {public: {idle_timeout: 5m}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    
    services:
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, count: 2, deploy: {rollback_on: {error_percent: 2}, controller: codedeploy, strategy: blue-green, bake: 5m}, iam: {statements: [{actions: ['s3:GetObject'], resources: ['*']}]}}
      worker: {image: 'nginx:1', port: 8080, deploy: {rollback_on: {error_percent: 2}}, http: {path: /web/worker/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, secrets: {A: {secret: database, key: password}}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}}
  rival: {"delay":8,"is_behind":true}
seed: 161308
