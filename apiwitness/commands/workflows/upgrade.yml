name: apiwitness upgrade

on:
  pull_request:
    paths:
      - @PATTERN@

permissions: {}

concurrency:
  group: apiwitness-upgrade-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # This job runs the releases' code, so it gets no token that can write.
  upgrade:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      SOURCE: @SOURCE@
      CONFIG: @CONFIG@
      LOCK: @LOCK@
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # What is checked out is a merge, whose first parent is the base.
          fetch-depth: 2
      - uses: actions/setup-python@v6
        with:
          # Every Python that the configuration names. The last one runs apiwitness.
          python-version: |
            @PYTHONS@
      - name: Install the sandbox
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install apiwitness
        run: |
          python -m venv "$RUNNER_TEMP/tool"
          "$RUNNER_TEMP/tool/bin/pip" install -q "${SOURCE:?Set the repository variable APIWITNESS_SOURCE}"
          echo "$RUNNER_TEMP/tool/bin" >> "$GITHUB_PATH"
      - name: Compare the two lock files
        run: |
          if ! git cat-file -e "HEAD^1:$LOCK" || [ ! -f "$LOCK" ]; then
            echo "The lock file is new or gone, so there is nothing to compare." >> "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          status=0
          apiwitness upgrade --from "HEAD^1:./$LOCK" --to "./$LOCK" --config "$CONFIG"@TARGET@ \
            --format github --out "$RUNNER_TEMP/report" || status=$?
          if [ -f "$RUNNER_TEMP/report/upgrade.md" ]; then
            head -c 1000000 "$RUNNER_TEMP/report/upgrade.md"
          else
            echo "There is no report, so nothing is known of this change. The log says why."
          fi >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
