# A path that one service drops is taken over by another's `/*`, which is the listener's default action.
down: {"weather":{}}
has_scp: true
quirks: {"provider_blocks_group_deletion":true,"reconciles_split_traffic":true,"rewords_errors":true}
rounds:
- luck: {"weather":{"lost_replies":0.004427618038940065,"seed":9916166253318395182,"server_errors":0.11439447955971874}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: '${ECR}/app:v1', port: 8080, http: {path: /api/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, capacity: hosts, memory: 512, network_mode: bridge, discovery: true}
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, env: {MODE: a}, exec: true}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}, singleton: true, iam: {task_role: starter, execution_role: starter}}
- luck: {"stale_reads":4,"weather":{"denial":42,"lost_replies":0.11868821913643401,"seed":15773672445655840518}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      api: {image: '${ECR}/app:v1', port: 8080, http: {path: /*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, capacity: hosts, memory: 512, network_mode: bridge, discovery: true}
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, env: {MODE: a}, exec: true, allow: [10.9.0.0/16]}
      worker: {image: 'nginx:1', port: 80, http: {domain: worker.example.com, public: true}, singleton: true, iam: {task_role: starter, execution_role: starter}}
  rival: {}
seed: 56546
