# `up` does not take up the image of a release that has just failed.
images:
  shop/web:late: {exits: {after: 40s, code: 1}}
  shop/web:crash: crash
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
- run: deploy late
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
