down: {"stale_reads":4,"weather":{"seed":11302164272262303194}}
quirks: {"codedeploy_drops_old_group":true}
rounds:
- luck: {"page_size":2,"weather":{"lost_replies":0.14864264942206745,"seed":7595024270142389452}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, env: {MODE: a}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, volumes: {files: {efs: {owner: '1:1'}}, tmp: {}}, mounts: {files: /files, tmp: /tmp}, discovery: true}
  rival: {}
- luck: {"stale_reads":3,"weather":{"kill":{"before":6},"lost_replies":0.04227369778681391,"seed":10482937119731498725,"server_errors":0.06282877791078437}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, deploy: {max_percent: 300, keep_revisions: 2}, env: {MODE: a}, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, discovery: true}
- luck: {"weather":{"expiry":181,"seed":320558445722486633}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    services:
      web: {image: 'nginx:2', port: 80, http: {path: /web/*, public: true}, deploy: {max_percent: 300, keep_revisions: 2}, env: {MODE: b, OTHER: '1'}, stop_timeout: 10s, secrets: {A: {secret: sealed}, B: {parameter: /shop/token}}, discovery: true}
seed: 211
