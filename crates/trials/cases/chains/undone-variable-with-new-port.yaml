# The file has changed, and still asks for the variable that was undone. Either it is refused or it is released.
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
- run: rollback
- run: up
  manifest: |
    name: shop
    services:
      web:
        image: shop/web:first
        port: 8080
        count: 2
        env: {MODE: b}
        http: {path: /*, public: true}
    jobs:
      report: {from: web, command: [report], schedule: '0 6 * * 1'}
