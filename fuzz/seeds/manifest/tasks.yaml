name: a
capacity: {gpu: {instance_type: g5.xlarge, disk: 1TiB, spot: {max_price: 0.6}}}
services:
  web:
    image: a
    capacity: gpu
    ports: [53/udp, 90-99]
    secrets: {A: "arn:aws:secretsmanager:us-east-1:123456789012:secret:db:key::", B: {parameter: "${ssm:/b}"}}
    volumes: {data: {efs: {owner: "1:2"}}}
    mounts: {data: "/data:ro"}
    sidecars: {proxy: {image: b, depends_on: [web]}}
    raw: {container: {x: [1, null]}}
    deploy: {strategy: canary, bake: 1h}
jobs:
  a: {from: web, schedule: "cron(0 6 L * ? *)", timezone: Europe/Paris}
  b: {from: a, schedule: "at(2030-01-31T09:00:00)"}
