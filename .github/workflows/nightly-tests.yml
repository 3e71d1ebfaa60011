name: nightly tests

on:
  schedule:
    - cron: "7 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          # The last is the default.
          python-version: |
            3.9
            3.13
            3.14
            3.11
      - uses: mamba-org/setup-micromamba@v2
      - name: Let bubblewrap make its sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run all that CI does, and the slow tests too
        run: .ci/run
        env:
          PYTEST_ADDOPTS: --slow
