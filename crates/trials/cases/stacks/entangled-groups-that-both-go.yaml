# A group's deletion waits for the revoke of a rule that names it, however long the rollout before that takes.
down: {"weather":{}}
quirks: {"adds_false_flags":true,"codedeploy_drops_old_group":true,"provider_blocks_group_deletion":true,"rewords_errors":true}
rounds:
- asks: true
  luck: {"weather":{"kill":{"before":22},"seed":489649592375406543,"throttles":0.03511278950720225}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, env: {MODE: a}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], service_connect: true}
      web: {image: 'nginx:1', port: 80, nlb: {protocol: tcp}, deploy: {strategy: canary, interval: 1m, bake: 0m}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, logs: {retention: 7}}
  rival: {}
- asks: true
  drift: "role/api.execution"
  luck: {"stale_reads":10,"weather":{"kill":{"after":34},"lost_replies":0.07824558862093262,"seed":4249672734072119580}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, env: {MODE: a}, allow: [10.9.0.0/16], service_connect: true}
      web: {image: 'nginx:1', port: 80, nlb: {protocol: tcp}, deploy: {strategy: canary, interval: 1m, bake: 0m}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, allow: [10.9.0.0/16], logs: {retention: 7}}
seed: 140178
