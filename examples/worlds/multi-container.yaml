# The secrets that examples/multi-container.yaml reads, for the sandbox:
#   ecsmith --sandbox --world examples/worlds/multi-container.yaml -m examples/multi-container.yaml up
existing:
  secrets:
    cms/database: {keys: [password]}
  parameters:
    /cms/api-token: {type: SecureString}
