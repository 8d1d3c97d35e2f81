name: shop
x-app: &app {image: "app:${TAG:-v1}", memory: 1.5GiB, cpu: 0.5 vCPU, stop_timeout: 1m30s}
services:
  web: {<<: *app, port: 80, http: {path: /*, health_check: /up}, allow: [10.0.0.0/8]}
  worker: {from: web, command: "run '${A}' \"b c\"", port: null}
jobs:
  tidy: {from: worker, schedule: "*/15 8-17 * * 1-5"}
environments:
  prod: {services: {web: {count: {max: 4, cpu_percent: 60%}}}}
