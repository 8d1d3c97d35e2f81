# One application in staging, in production, and as a preview for each pull request.
# The workflows in ../workflows/ run it, and docs/pipelines.md explains them.
name: shop
region: us-east-1

services:
  web:
    build: {context: ../site, repository: shop/web}
    port: 80
    http: {public: true}

environments:
  staging: {}
  prod:
    protect: true
    services:
      web: {count: 2}
  # Each preview is one service on what previews.yaml has built.
  preview:
    network:
      vpc: ${stack:previews.network.vpc_id}
      private_subnets: ${stack:previews.network.private_subnet_ids}
    cluster: {existing: previews}
    load_balancers:
      public:
        listener: ${stack:previews.load_balancers.public.listener_arn}
    services:
      web:
        http:
          host: ${ECSMITH_INSTANCE}.preview.example.com
