# CodeDeploy's first release with a task role is cut short, and `exec` still waits for it.
down: {"weather":{}}
quirks: {"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true}
rounds:
- luck: {"weather":{"seed":17937039475649405433}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    cluster: {existing: platform}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}, allow: [10.9.0.0/16], logs: {retention: 7}}
  rival: {"delay":57}
- luck: {"stale_reads":3,"weather":{"denial":86,"kill":{"after":11},"seed":13137378685631804187}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: b, tier: gold}
    cluster: {existing: platform}
    services:
      web: {image: '${ECR}/app:v1', port: 80, http: {path: /web/*, public: true}, deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}, exec: true, allow: [10.9.0.0/16], logs: {retention: 7}}
seed: 16566
