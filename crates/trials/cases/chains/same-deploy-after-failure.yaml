# It is a new release, with a run of its own of the job.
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
      deploy: {controller: codedeploy, strategy: blue-green, bake: 0m, before: [migrate]}
  jobs:
    report: {from: web, command: [report], schedule: '0 6 * * 1'}
    migrate: {from: web, command: [migrate]}
steps:
- run: deploy late
- run: deploy late
