# A rule with two groups must become sticky when they do.
down: {"weather":{}}
quirks: {"reconciles_split_traffic":true}
rounds:
- asks: true
  luck: {"weather":{"lost_replies":0.014170679291694684,"seed":8552913865964601554}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      web: {image: 'nginx:1', port: 8080, http: {path: [/web/*, /v2/web/*], public: true, health_check: /up}, capacity: hosts, memory: 512, service_connect: true}
  rival: {}
- asks: true
  luck: {"page_size":3,"stale_reads":5,"weather":{"kill":{"after":3},"seed":8388193085692573059,"throttles":0.03613987440584876}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 8}}
    services:
      web: {image: 'nginx:1', port: 8080, http: {host: web.example.com, public: true, stickiness: 1h, drain: 5s}, capacity: hosts, memory: 512, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, service_connect: true}
  rival: {"delay":28,"is_behind":true}
seed: 26050
