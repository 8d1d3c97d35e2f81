# Plans each pull request, and applies main. Copy it to .github/workflows/; docs/pipelines.md sets up the roles.
name: deploy

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

env:
  AWS_REGION: us-east-1

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install ecsmith
        env:
          URL: ${{ vars.ECSMITH_URL }}
        run: curl -fsSL "$URL" | sudo tar -xz -C /usr/local/bin ecsmith
      - run: ecsmith check
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.PLAN_ROLE }}
          aws-region: ${{ env.AWS_REGION }}
      - run: ecsmith plan --format markdown >> "$GITHUB_STEP_SUMMARY"

  up:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production
    concurrency: production
    steps:
      - uses: actions/checkout@v4
      - name: Install ecsmith
        env:
          URL: ${{ vars.ECSMITH_URL }}
        run: curl -fsSL "$URL" | sudo tar -xz -C /usr/local/bin ecsmith
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.DEPLOY_ROLE }}
          aws-region: ${{ env.AWS_REGION }}
      - run: ecsmith up --yes --wait-lock=10m --timeout 45m
      - if: failure()
        run: ecsmith doctor
