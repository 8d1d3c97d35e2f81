# What the sandbox needs in order to run these manifests.
existing:
  repositories:
    shop/web: {}
  hosted_zones:
    ZEXAMPLE: {name: example.com}
