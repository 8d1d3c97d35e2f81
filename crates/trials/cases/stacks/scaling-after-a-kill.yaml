# A killed run left the scaling to be made, and AWS's role for it was new, in other words.
down: {"weather":{}}
has_scp: true
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true,"provider_blocks_group_deletion":true,"reconciles_split_traffic":true,"rewords_errors":true}
rounds:
- luck: {"weather":{"kill":{"before":24},"lost_replies":0.12606728505870052,"seed":5476208584752645617}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {insights: true}
    iam: {permissions_boundary: '${BOUNDARY}'}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, count: {min: 1, max: 3, cpu_percent: 60}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, secrets: {A: {secret: database, key: password}}, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
seed: 40114
