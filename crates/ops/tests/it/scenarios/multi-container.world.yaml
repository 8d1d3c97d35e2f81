existing:
  secrets:
    cms/database: {keys: [password]}
  parameters:
    /cms/api-token: {type: SecureString}
