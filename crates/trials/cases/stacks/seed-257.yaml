down: {"page_size":1,"weather":{"kill":{"before":23},"seed":1265335652249096303}}
quirks: {"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"reconciles_split_traffic":true}
rounds:
- luck: {"weather":{"seed":15966803477993498632}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*}, deploy: {max_percent: 300, keep_revisions: 2}, capacity: hosts, memory: 512, network_mode: bridge, service_connect: true}
- drift: "listener_rule/internal.web"
  luck: {"weather":{"expiry":39,"seed":7962307108481038384,"server_errors":0.11313550502878789}}
  manifest: |
    name: shop
    network: {endpoints: [s3, logs]}
    capacity: {hosts: {instance_type: m6i.2xlarge, min: 1, max: 8, disk: 50GiB}}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*}, deploy: {max_percent: 300, keep_revisions: 2}, capacity: hosts, memory: 512, network_mode: bridge, service_connect: true}
seed: 257
