down: {"weather":{"denial":198,"expiry":19,"kill":{"after":1},"lost_replies":0.10768732733998777,"seed":10112983222213457232,"throttles":0.054800991270492656}}
quirks: {"reconciles_split_traffic":true}
rounds:
- luck: {"weather":{"expiry":150,"kill":{"before":19},"lost_replies":0.12547012803448088,"seed":14247552233610110355}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    cluster: {existing: platform}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], service_connect: true}
- luck: {"page_size":2,"weather":{"kill":{"after":22},"lost_replies":0.01680730584294054,"seed":14016827138121071841,"throttles":0.0309203993872488}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    cluster: {existing: platform}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], service_connect: true}
- luck: {"page_size":1,"weather":{"denial":151,"seed":4037161245012294524,"server_errors":0.03036561076298948}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    cluster: {existing: platform}
    services:
      web: {image: 'nginx:2', port: 80, http: {domain: web.example.com, public: true}, count: {min: 2, max: 4, memory_percent: 70, schedules: [{schedule: '0 9 * * 1', max: 5}]}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, allow: [web], egress: [{to: 0.0.0.0/0, port: 443}], service_connect: true}
seed: 2954
