# The staging account that examples/rails.yaml builds on, for the sandbox:
#   ecsmith --sandbox --world examples/worlds/rails.yaml -m examples/rails.yaml --env staging up
account: "111111111111"

variables:
  VPC_ID: vpc-0123456789abcdef0
  PUBLIC_A: subnet-000000000000000a1
  PUBLIC_B: subnet-000000000000000b1
  PRIVATE_A: subnet-000000000000000a2
  PRIVATE_B: subnet-000000000000000b2
  DATABASE_SECURITY_GROUP: sg-000000000000000db
  ECR_REPOSITORY: 111111111111.dkr.ecr.us-east-1.amazonaws.com/store

existing:
  vpcs:
    vpc-0123456789abcdef0:
      public_subnets: [subnet-000000000000000a1, subnet-000000000000000b1]
      private_subnets: [subnet-000000000000000a2, subnet-000000000000000b2]
  security_groups:
    sg-000000000000000db: {name: store-database}
  hosted_zones:
    Z0123456789EXAMPLE: {name: example.com}
  secrets:
    store/database-url: {}
  repositories:
    store: {tags: [v1, v42]}
