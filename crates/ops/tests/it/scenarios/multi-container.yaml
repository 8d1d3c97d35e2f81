name: cms
region: us-east-1

services:
  site:
    image: public.ecr.aws/nginx/nginx:1.27
    port: 80
    cpu: 1 vCPU
    memory: 2GiB
    count: {min: 2, max: 10, cpu_percent: 60}
    depends_on: {php: healthy}
    mounts: {uploads: "/var/www/uploads:ro"}
    http: {path: /*, public: true}
    discovery: true
    sidecars:
      php:
        image: public.ecr.aws/docker/library/php:8.3-fpm
        port: 9000
        health_check: {command: "php-fpm -t"}
        mounts: {uploads: /var/www/uploads, scratch: /tmp}
        secrets:
          DB_PASSWORD: {secret: cms/database, key: password}
          API_TOKEN: {parameter: /cms/api-token}
      api:
        image: public.ecr.aws/docker/library/node:22
        command: [node, -e, "require('http').createServer((_, r) => r.end()).listen(3000)"]
        port: 3000
        memory: 512MiB
    volumes:
      uploads: {efs: true} # created and owned by the stack
      scratch: {}
    iam:
      statements:
        - {actions: ["s3:GetObject"], resources: ["arn:aws:s3:::example-assets/*"]}
