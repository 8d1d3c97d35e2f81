# A run is killed once it has registered a job's draft, and a second writer closes its release.
down: {"weather":{"expiry":124,"lost_replies":0.12829849606022106,"seed":6843056216362027510,"server_errors":0.12306817939573994,"throttles":0.023325209838573623}}
has_scp: true
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true}
rounds:
- luck: {"page_size":2,"weather":{"kill":{"before":29},"seed":9923665663158442341}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, singleton: true, deploy: {before: [report]}, secrets: {A: {secret: database, key: password}}, iam: {task_role: starter, execution_role: starter}, discovery: true, logs: {retention: 7}}
- drift: "security_group/service.web"
  luck: {"stale_reads":3,"weather":{"seed":6618440402063889520,"server_errors":0.08874416728810192}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      api: {image: 'nginx:1', port: 8080, http: {path: /api/*, public: true}, deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, singleton: true, deploy: {before: [report]}, secrets: {A: {secret: database, key: password}}, iam: {task_role: starter, execution_role: starter}, discovery: true, logs: {retention: 7}}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}, singleton: true, iam: {policies: '${READER}'}, discovery: true}
- drift: "listener_rule/public.web.https"
  luck: {"page_size":2,"stale_reads":10,"weather":{"kill":{"after":8},"seed":15733663993911292513}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {certificate: '${CERTIFICATE}'}}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {from: web, command: [date], schedule: '0 6 * * *'}}
    services:
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*, public: true}, singleton: true, deploy: {before: [report]}, secrets: {A: {secret: database, key: password}}, iam: {task_role: starter, execution_role: starter}, discovery: true, logs: {retention: 7}}
      worker: {image: 'nginx:1', port: 80, http: {path: /worker/*, public: true}, singleton: true, iam: {policies: '${READER}'}, discovery: true}
  rival: {"delay":55,"is_behind":true}
seed: 124514
