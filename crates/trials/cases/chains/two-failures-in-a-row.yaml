# ECS took the first for a success, and must not be left to go back to it.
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
- run: deploy crash
