# The rolling release on the way to CodeDeploy was cut short before its verdict.
down: {"weather":{}}
quirks: {"container_instances_outlive_hosts":true}
rounds:
- luck: {"stale_reads":9,"weather":{"seed":17149234669352440305,"server_errors":0.05974914347019057}}
  manifest: |
    name: shop
    network: {zones: 3}
    cluster: {insights: true}
    load_balancers: {public: {idle_timeout: 5m}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*}, count: 2, discovery: true}
  rival: {}
- luck: {"stale_reads":10,"weather":{"expiry":108,"kill":{"after":34},"seed":14641910951285836202,"server_errors":0.023269485961935975}}
  manifest: |
    name: shop
    network: {zones: 3}
    cluster: {insights: true}
    load_balancers: {public: {idle_timeout: 5m}}
    iam: {permissions_boundary: '${BOUNDARY}'}
    naming: {labels: {team: ml}, order: [team, stack, name]}
    services:
      web: {image: 'nginx:1', port: 8080, http: {path: /web/web/*, public: true}, count: 2, deploy: {controller: codedeploy, strategy: linear, percent: 50, bake: 0m}, discovery: true}
seed: 32796
