name: ci
region: us-east-1

capacity:
  hosts:
    instance_type: m6i.large
    min: 2
    max: 4

services:
  jenkins:
    image: jenkins/jenkins:lts
    capacity: hosts
    network_mode: bridge
    memory: 2GiB
    port: 8080
    http: {path: /*, health_check: /login, grace: 5m}
    deploy: {min_healthy_percent: 0, max_percent: 100} # two Jenkins must never share a home
    discovery: true
    mounts: {home: /var/jenkins_home}
    volumes:
      home: {efs: {owner: "1000:1000"}}

  filebeat:
    image: elastic/filebeat:8.15.0
    capacity: hosts
    network_mode: bridge
    memory: 256MiB
    count: daemon
    mounts: {logs: "/var/log/host:ro"}
    volumes:
      logs: {host: /var/log}
