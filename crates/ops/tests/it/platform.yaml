variables:
  LISTENER: arn:aws:elasticloadbalancing:us-east-1:123456789012:listener/app/shared/0123456789abcdef/0000000000000443
  TARGET_GROUP: arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/legacy/0123456789abcdef
  OTHER_TARGET_GROUP: arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/spare/0123456789abcdef
  CERTIFICATE: arn:aws:acm:us-east-1:123456789012:certificate/wildcard
  OTHER_CERTIFICATE: arn:aws:acm:us-east-1:123456789012:certificate/other
  BOUNDARY: arn:aws:iam::123456789012:policy/boundary
  READER: arn:aws:iam::123456789012:policy/reader
  WRITER: arn:aws:iam::123456789012:policy/writer
  REGISTRY: arn:aws:servicediscovery:us-east-1:123456789012:service/srv-legacy
  SECRETS: arn:aws:secretsmanager:us-east-1:123456789012:secret
  ECR: 123456789012.dkr.ecr.us-east-1.amazonaws.com
existing:
  vpcs:
    vpc-1: {public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
  prefix_lists:
    pl-0ff1ce: {name: office, cidrs: [203.0.113.0/24], max_entries: 2}
  security_groups:
    sg-a1b: {ingress: [{port: 80, from: 0.0.0.0/0}, {port: 443, from: 0.0.0.0/0}]}
    sg-db: {ingress: [{port: 5432, from: 10.9.0.0/16}]}
    sg-ef5: {ingress: [{port: 2049, from: 10.0.0.0/16}]}
    sg-ec2: {}
    sg-ec5: {}
  hosted_zones:
    ZEXAMPLE: {name: example.com, records: [{name: taken.example.com, type: A, value: 192.0.2.1}]}
  certificates:
    wildcard: {domains: ["*.example.com"]}
    other: {domains: [shop.example.org]}
    pending: {domains: [new.example.org], pending: true}
  target_groups: {legacy: {}, spare: {}, idle: {}}
  load_balancers:
    shared:
      subnets: [subnet-a, subnet-b]
      security_groups: [sg-a1b]
      listeners:
        - {port: 80, forward: legacy, rules: [{priority: 1, path: /spare, forward: spare}]}
        - {port: 443, certificate: wildcard}
  classic_load_balancers:
    old: {subnets: [subnet-a], security_groups: [sg-a1b], instance_port: 8080}
  clusters:
    platform:
      capacity_providers:
        hosts: {instance_type: m6i.xlarge, hosts: 2, max: 4, subnets: [subnet-c], security_groups: [sg-ec2]}
  policies:
    boundary: {statements: [{Effect: Allow, Action: "*", Resource: "*"}]}
    reader: {statements: [{Effect: Allow, Action: "s3:GetObject", Resource: "*"}]}
    writer: {statements: [{Effect: Allow, Action: "s3:PutObject", Resource: "*"}]}
  roles:
    app: {}
    starter: {statements: [{Effect: Allow, Action: "*", Resource: "*"}]}
  log_groups: {/shared: {}}
  keys:
    11111111-1111-1111-1111-111111111111: {aliases: [alias/shop]}
  secrets:
    database: {keys: [password, user]}
    app-secret: {}
    sealed: {kms_key: alias/shop}
    registry: {keys: [username, password]}
    gone: {deleted: true}
  parameters:
    /shop/token: {type: SecureString}
    /shop/sealed: {type: SecureString, kms_key: alias/shop}
    plain: {value: x}
    /network/vpc: {value: vpc-1}
    /network/private: {type: StringList, value: "subnet-c,subnet-d"}
  repositories:
    app: {tags: [v1, v2]}
    other: {tags: [v1]}
  file_systems:
    fs-0000aaaa: {subnets: [subnet-c, subnet-d], security_groups: [sg-ef5], access_points: {fsap-0000aaaa: {path: /app, owner: "1:1"}}}
  namespaces:
    ns-corp: {name: corp.internal, vpc: vpc-1, registries: {srv-legacy: {name: legacy, record: A}}}
  stacks:
    network: {outputs: {VpcId: vpc-1, PrivateSubnets: "subnet-c,subnet-d"}}
