# The old rule must serve until it goes, unless the plan marks downtime.
rounds:
- manifest: |
    name: shop
    services:
      web: {image: 'nginx:1', port: 80, http: {path: /web/*, public: true}}
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}}
      admin: {image: 'nginx:1', port: 80, http: {path: /admin/*}}
- manifest: |
    name: shop
    services:
      web: {image: 'nginx:1', port: 80, env: {A: b}, http: {path: /web/*}}
      api: {image: 'nginx:1', port: 80, http: {path: /api/*, public: true}}
      admin: {image: 'nginx:1', port: 80, http: {path: /admin/*}}
