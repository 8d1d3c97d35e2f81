down: {"stale_reads":3,"weather":{"seed":17107427736033646172}}
quirks: {"blue_green_swaps_groups":true}
rounds:
- luck: {"weather":{"kill":{"after":19},"seed":12642880880346184162,"throttles":0.1005802610179465}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: [/web/*, /v2/web/*], public: true, health_check: /up}, secrets: {A: {secret: database, key: password}}, volumes: {files: {efs: true}}, mounts: {files: /files}, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
  rival: {}
- drift: "role/web.execution"
  luck: {"weather":{"expiry":127,"seed":7979248299985629034,"throttles":0.01633416693870948}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    jobs: {report: {image: 'busybox:1', command: [date], schedule: '0 7 * * 1'}, once: {from: web, command: [id]}}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: [/web/*, /v2/web/*], public: true, health_check: /up}, deploy: {strategy: canary, interval: 1m, bake: 0m}, secrets: {A: {secret: database, key: password}}, volumes: {files: {efs: true}}, mounts: {files: /files}, sidecars: {proxy: {image: 'envoy:1', essential: false}}}
seed: 341
