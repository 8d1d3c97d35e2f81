# Builds main once, releases it to staging, and then promotes those very digests to production.
# Copy it to .github/workflows/. docs/pipelines.md sets up its roles, which need these policies:
#   STAGING_ROLE: ecsmith policy --env staging --scope release
#   PROMOTE_ROLE: ecsmith policy --env prod --scope release --from staging
name: release

on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

# One commit at a time, so that production gets what this run has put in staging.
concurrency: release

env:
  AWS_REGION: us-east-1
  ECSMITH_URL: ${{ vars.ECSMITH_URL }}

jobs:
  staging:
    runs-on: ubuntu-latest
    environment: staging
    steps:
      - uses: actions/checkout@v4
      - name: Install ecsmith
        run: curl -fsSL "$ECSMITH_URL" | sudo tar -xz -C /usr/local/bin ecsmith
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.STAGING_ROLE }}
          aws-region: ${{ env.AWS_REGION }}
      - run: ecsmith build --env staging
      - run: ecsmith deploy --all --env staging --wait-lock=20m

  production:
    needs: staging
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v4
      - name: Install ecsmith
        run: curl -fsSL "$ECSMITH_URL" | sudo tar -xz -C /usr/local/bin ecsmith
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.PROMOTE_ROLE }}
          aws-region: ${{ env.AWS_REGION }}
      - run: ecsmith deploy --all --env prod --from staging --wait-lock=20m
      - run: ecsmith history --env prod
