# Ending the last release put its capacity back, and the next update left that out.
down: {"weather":{}}
quirks: {"container_instances_outlive_hosts":true}
rounds:
- asks: true
  luck: {"page_size":2,"stale_reads":7,"weather":{"expiry":93,"seed":14975954385409200881,"server_errors":0.014330934308198783}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    services:
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, capacity: fargate-spot, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
  spot_lifetime: 205
- asks: true
  luck: {"stale_reads":5,"weather":{"denial":132,"expiry":103,"seed":13094096215674808225}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    tags: {team: a}
    services:
      web: {image: 'nginx:2', port: 8080, http: {path: /web/*, public: true}, deploy: {strategy: canary, interval: 1m, bake: 0m}, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
seed: 51580
