# What all previews share: a network, a cluster, a balancer with a wildcard name, and a namespace.
name: previews
region: us-east-1
namespace: previews.internal
load_balancers:
  public:
    domain: "*.preview.example.com"
