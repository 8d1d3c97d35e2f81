# Gives each pull request a stack of its own, and removes it when that is closed or has been idle for three days.
# Copy it to .github/workflows/. docs/pipelines.md sets up its role, which needs this policy:
#   PREVIEW_ROLE: ecsmith policy --env preview --every-instance
name: preview

on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read
  id-token: write

concurrency: preview-${{ github.event.number }}

env:
  AWS_REGION: us-east-1
  ECSMITH_URL: ${{ vars.ECSMITH_URL }}
  INSTANCE: pr-${{ github.event.number }}

jobs:
  up:
    if: github.event_name == 'pull_request' && github.event.action != 'closed'
    runs-on: ubuntu-latest
    environment: preview
    steps:
      - uses: actions/checkout@v4
      - name: Install ecsmith
        run: curl -fsSL "$ECSMITH_URL" | sudo tar -xz -C /usr/local/bin ecsmith
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.PREVIEW_ROLE }}
          aws-region: ${{ env.AWS_REGION }}
      - run: ecsmith up --env preview --instance "$INSTANCE" --ttl 3d --yes
      - run: ecsmith outputs --env preview --instance "$INSTANCE" --json | jq -r .url >> "$GITHUB_STEP_SUMMARY"

  down:
    if: github.event.action == 'closed'
    runs-on: ubuntu-latest
    environment: preview
    steps:
      - uses: actions/checkout@v4
      - name: Install ecsmith
        run: curl -fsSL "$ECSMITH_URL" | sudo tar -xz -C /usr/local/bin ecsmith
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.PREVIEW_ROLE }}
          aws-region: ${{ env.AWS_REGION }}
      - run: ecsmith down --env preview --instance "$INSTANCE" --delete-data --yes

  expire:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    environment: preview
    steps:
      - uses: actions/checkout@v4
      - name: Install ecsmith
        run: curl -fsSL "$ECSMITH_URL" | sudo tar -xz -C /usr/local/bin ecsmith
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.PREVIEW_ROLE }}
          aws-region: ${{ env.AWS_REGION }}
      - run: ecsmith down --env preview --expired --delete-data --yes
