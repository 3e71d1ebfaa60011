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
  # This job runs your tests and the releases' code, so it gets no token that can write.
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
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
          # What is checked out is a merge, whose first parent is the base.
          fetch-depth: 2
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
        with:
          # Every Python that the configuration names. The last one runs apiwitness.
          python-version: |
            @PYTHONS@
      - name: Install the sandbox
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          # Ubuntu keeps bubblewrap from making its namespaces.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / true
      - name: Take the nightly job's apiwitness, since forks get no variables
        if: env.SOURCE == ''
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/wheel
          key: apiwitness-wheel-${{ github.run_id }}
          restore-keys: apiwitness-wheel-
      - name: Install apiwitness
        run: |
          python -m venv "$RUNNER_TEMP/tool"
          if [ -d "$RUNNER_TEMP/wheel" ]; then
            SOURCE=$(echo "$RUNNER_TEMP"/wheel/*.whl)
          fi
          "$RUNNER_TEMP/tool/bin/pip" install -q \
            "${SOURCE:?Set the repository variable APIWITNESS_SOURCE, and run the nightly workflow once}"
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
