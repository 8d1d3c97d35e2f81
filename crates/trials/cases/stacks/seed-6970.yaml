down: {"page_size":2,"weather":{"lost_replies":0.007166349845526843,"seed":14123125547397020312,"throttles":0.06467962333944903}}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true}
rounds:
- luck: {"weather":{"denial":100,"kill":{"before":21},"seed":6228029142911426317}}
  manifest: |
    name: shop
    network: {nat: per-zone}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    capacity: {hosts: {instance_types: [m6i.xlarge, m5.xlarge], min: 1, max: 8, spot: true}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, iam: {task_role: starter, execution_role: starter}}
      web: {image: 'nginx:1', port: 8080, capacity: hosts, memory: 512, network_mode: bridge, discovery: true}
  spot_lifetime: 396
- luck: {"page_size":3,"weather":{"denial":186,"kill":{"before":15},"lost_replies":0.016302638996398347,"seed":1427963932270029903,"server_errors":0.13298857874633657}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    iam: {permissions_boundary: '${BOUNDARY}'}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    capacity: {hosts: {instance_types: [m6i.xlarge, m5.xlarge], min: 1, max: 8, spot: true}}
    services:
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}, iam: {task_role: starter, execution_role: starter}}
      web: {image: 'nginx:1', port: 8080, capacity: hosts, memory: 512, network_mode: bridge, discovery: true}
seed: 6970
