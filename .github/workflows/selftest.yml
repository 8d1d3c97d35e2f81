# Runs `ecsmith selftest` on AWS, when someone starts it. docs/testing.md says what it needs.
name: selftest

on:
  workflow_dispatch:
    inputs:
      region:
        description: The AWS region
        default: us-east-1
      all:
        description: Also try pools, every strategy, CodeDeploy and Service Connect
        type: boolean

permissions:
  contents: read
  id-token: write

concurrency: selftest-${{ inputs.region }}

jobs:
  selftest:
    runs-on: ubuntu-latest
    environment: selftest
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal
      - run: cargo +stable build --locked --release
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.SELFTEST_ROLE }}
          role-duration-seconds: 7200
          aws-region: ${{ inputs.region }}
      - name: Run the self-test
        shell: bash
        env:
          ALL: ${{ inputs.all && '--all' || '' }}
        run: |
          echo '```' >> "$GITHUB_STEP_SUMMARY"
          target/release/ecsmith selftest --yes --record selftest.jsonl ${ALL:+"$ALL"} | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: recording
          path: selftest.jsonl
