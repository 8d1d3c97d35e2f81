# `up` keeps the image of a release that reads do not show yet.
manifest: |
  name: shop
  services:
    web:
      image: shop/web:first
      port: 80
      count: 2
      env: {MODE: a}
      http: {path: /*, public: true}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
steps:
- {run: deploy second, no_wait: true}
- run: up
  manifest: |
    name: shop
    services:
      web:
        image: shop/web:first
        port: 80
        count: 2
        env: {MODE: b}
        http: {path: /*, public: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
