# Plans each pull request, and applies that very plan when it is merged. Images are left to release.yml.
# Copy it to .github/workflows/. docs/pipelines.md sets up its roles, which need these policies:
#   PLAN_ROLE: ecsmith policy --env prod --scope plan
#   APPLY_ROLE: ecsmith policy --env prod
name: deploy

on:
  pull_request:
  push:
    branches: [main]

permissions:
  actions: read
  contents: read
  id-token: write
  pull-requests: read

env:
  AWS_REGION: us-east-1
  ECSMITH_URL: ${{ vars.ECSMITH_URL }}

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install ecsmith
        run: curl -fsSL "$ECSMITH_URL" | sudo tar -xz -C /usr/local/bin ecsmith
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.PLAN_ROLE }}
          aws-region: ${{ env.AWS_REGION }}
      - run: ecsmith check
      - run: ecsmith plan --env prod --keep-images --out prod.plan --format markdown >> "$GITHUB_STEP_SUMMARY"
      # Whoever may read the repository may download this, so keep it out of a public one.
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: prod.plan
          retention-days: 14

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production
    concurrency: apply
    steps:
      - uses: actions/checkout@v4
      - name: Install ecsmith
        run: curl -fsSL "$ECSMITH_URL" | sudo tar -xz -C /usr/local/bin ecsmith
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.APPLY_ROLE }}
          aws-region: ${{ env.AWS_REGION }}
      - name: Fetch the plan that was reviewed
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha // error("no pull request")')
          run=$(gh run list --workflow deploy.yml --event pull_request --commit "$head" --status success --json databaseId --jq '.[0].databaseId // error("no plan")')
          gh run download "$run" --name plan
      - run: ecsmith up --env prod --plan prod.plan --wait-lock=20m --timeout 45m
      - if: failure()
        run: ecsmith doctor --env prod
