# A rename is killed once the new service role exists. The old one must outlast the task, whose disk ECS detaches in its name.
down: {"weather":{}}
quirks: {"blue_green_swaps_groups":true,"codedeploy_drops_old_group":true,"rewords_errors":true}
rounds:
- luck: {"weather":{"lost_replies":0.10836513459351456,"seed":3308185706104610561}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, env: {MODE: a}, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, service_connect: true, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
- drift: "security_group/service.web"
  luck: {"weather":{"seed":70707921616713161}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, count: {min: 1, max: 3, cpu_percent: 60}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, service_connect: true, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
  rival: {"is_behind":true}
- luck: {"page_size":2,"weather":{"expiry":144,"kill":{"after":22},"seed":4042244236861295500}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, count: {min: 1, max: 3, cpu_percent: 60}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}, service_connect: true, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
seed: 83326
