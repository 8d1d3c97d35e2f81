down: {"weather":{"expiry":166,"lost_replies":0.09125304106526355,"seed":3736157234700917021,"server_errors":0.058991922115413625}}
quirks: {"codedeploy_drops_old_group":true,"container_instances_outlive_hosts":true,"first_deployment_on_primary_group":true}
rounds:
- luck: {"page_size":3,"weather":{"kill":{"after":9},"lost_replies":0.13678093123204352,"seed":15669121343121350956,"throttles":0.05295168260379651}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {listener: '${LISTENER}'}}
    services:
      api: {image: 'nginx:1', port: 80, nlb: {protocol: tcp}, count: {min: 1, max: 3, cpu_percent: 60}, memory: 1GiB, secrets: {A: {secret: database, key: password}}}
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, connects_to: [{security_group: sg-db, port: 5432}], service_connect: true}
  rival: {}
- drift: "log_group/api"
  luck: {"page_size":3,"weather":{"kill":{"after":14},"lost_replies":0.08746027354760451,"seed":12679026145753175044}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    load_balancers: {public: {listener: '${LISTENER}'}}
    services:
      api: {image: 'nginx:1', port: 80, nlb: {protocol: tcp}, count: {min: 1, max: 3, cpu_percent: 60}, memory: 1GiB, secrets: {A: {secret: database, key: password}}}
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, count: 2, connects_to: [{security_group: sg-db, port: 5432}], service_connect: true}
- luck: {"weather":{"expiry":96,"seed":5840408256216534175,"throttles":0.10469041106185308}}
  manifest: |
    name: shop
    network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
    cluster: {existing: platform}
    load_balancers: {public: {listener: '${LISTENER}'}}
    services:
      api: {image: 'nginx:1', port: 80, nlb: {protocol: tcp}, count: {min: 1, max: 3, cpu_percent: 60}, memory: 1GiB}
      web: {image: 'nginx:1', port: 8080, http: {path: /web/*, public: true}, count: 2, connects_to: [{security_group: sg-db, port: 5432}], service_connect: true}
seed: 6399
