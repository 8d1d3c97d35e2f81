# A new health check must not fail the old tasks, which do not have its path.
images:
  shop/web:first: {paths: [/]}
  shop/web:second: {paths: [/up]}
manifest: |
  name: shop
  services:
    web: {image: 'shop/web:first', port: 80, http: {path: /*, public: true}}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
steps:
- run: up
  manifest: |
    name: shop
    services:
      web: {image: 'shop/web:second', port: 80, http: {path: /*, public: true, health_check: /up}}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
- run: rollback
- run: rollback
- run: up
- run: wait
