account: "123456789012"

variables:
  VPC_ID: vpc-0123456789abcdef0
  SUBNET_A: subnet-000000000000000a2
  SUBNET_B: subnet-000000000000000b2
  CLUSTER: platform
  TARGET_GROUP_ARN: arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/billing/0123456789abcdef
  ALB_SECURITY_GROUP: sg-00000000000000a1b
  TASK_ROLE_ARN: arn:aws:iam::123456789012:role/billing-task

existing:
  vpcs:
    vpc-0123456789abcdef0:
      public_subnets: [subnet-000000000000000a1, subnet-000000000000000b1]
      private_subnets: [subnet-000000000000000a2, subnet-000000000000000b2]
  security_groups:
    sg-00000000000000a1b:
      name: platform-balancer
      ingress: [{port: 80, from: 0.0.0.0/0}]
  target_groups:
    billing: {port: 80}
  load_balancers:
    platform:
      subnets: [subnet-000000000000000a1, subnet-000000000000000b1]
      security_groups: [sg-00000000000000a1b]
      listeners: [{port: 80, forward: billing}]
  clusters:
    platform: {}
  roles:
    billing-task: {}
