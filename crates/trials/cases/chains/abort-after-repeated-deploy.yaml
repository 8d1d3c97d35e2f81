# The second `deploy` starts nothing, and `abort` finds the deployment.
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
- {run: deploy second, no_wait: true}
- run: abort
