name: billing
region: us-east-1

network:
  vpc: ${VPC_ID}
  private_subnets: ["${SUBNET_A}", "${SUBNET_B}"]
cluster:
  existing: ${CLUSTER}

services:
  api:
    image: public.ecr.aws/nginx/nginx:1.27
    port: 80
    count: 2
    target_groups:
      - arn: ${TARGET_GROUP_ARN}
    allow:
      - from: ${ALB_SECURITY_GROUP}
    iam:
      task_role: ${TASK_ROLE_ARN}
    ignore: [count]
