# A service whose image ecsmith builds from a Dockerfile, pushes to ECR and deploys by its digest.
# While nothing in site/ changes, the plan is empty and nothing is built.
name: site
services:
  web:
    build:
      context: site
      args: {NGINX: "1.27"}
    architecture: arm64
    port: 80
    http: {public: true}
