# A `down` has many marks of turns to delete as it gives its lease back.
down: {"weather":{"lost_replies":0.10240538283281939,"seed":11907680162591117594,"server_errors":0.09177589074632918,"throttles":0.14913999334238215}}
quirks: {"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true}
rounds:
- luck: {"stale_reads":4,"weather":{"expiry":114,"kill":{"after":22},"seed":17098191119882470051,"server_errors":0.03136239727141575,"throttles":0.1349968986596257}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, iam: {statements: [{actions: ['s3:GetObject'], resources: ['*']}]}, service_connect: true}
- luck: {"weather":{"seed":15212238409591295424}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, iam: {statements: [{actions: ['s3:GetObject'], resources: ['*']}]}, service_connect: true}
seed: 82136
