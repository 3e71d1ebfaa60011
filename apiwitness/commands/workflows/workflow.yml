name: apiwitness

on:
  schedule:
    - cron: "37 4 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: apiwitness

jobs:
  # This job runs the releases' code, so it gets no token that can write.
  witness:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    outputs:
      site: ${{ steps.site.outcome }}
      artifact: github-pages-${{ github.run_attempt }}
    env:
      SOURCE: @SOURCE@
      CONFIG: @CONFIG@
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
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
          {
            echo "APIWITNESS_STORE=$RUNNER_TEMP/kept/store"
            echo "APIWITNESS_CACHE=$RUNNER_TEMP/cache"
            echo "UV_CACHE_DIR=$RUNNER_TEMP/cache/uv-downloads"
          } >> "$GITHUB_ENV"
      - name: Restore the snapshots and the site
        uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/kept
          key: apiwitness-kept-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: apiwitness-kept-
      - name: Name this week's cache
        id: week
        run: date -u +"name=%G-%V" >> "$GITHUB_OUTPUT"
      - name: Cache downloads and bytecode
        uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/cache
          key: apiwitness-cache-${{ steps.week.outputs.name }}
          restore-keys: apiwitness-cache-
      - name: Try the releases
        id: run
        shell: bash
        run: apiwitness run --config "$CONFIG" --out "$RUNNER_TEMP/report" 2>&1 | tee "$RUNNER_TEMP/log"
      - name: Write the job summary
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        run: |
          if [ -f "$RUNNER_TEMP/report/report.md" ]; then
            head -c 1000000 "$RUNNER_TEMP/report/report.md"
          else
            printf 'There is no report, so nothing is known of tonight.\n\n'
            tail -n 3 "$RUNNER_TEMP/log" | sed 's/^/    /'
          fi >> "$GITHUB_STEP_SUMMARY"
      - name: Write the site
        id: site
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        run: |
          apiwitness publish "$RUNNER_TEMP/kept/site" --config "$CONFIG"
          apiwitness verify "$RUNNER_TEMP/kept/site"
      - name: Keep the snapshots and the site, on a red night too
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/kept
          key: apiwitness-kept-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() && steps.site.outcome == 'success' }}
        uses: actions/upload-pages-artifact@v4
        with:
          # A run keeps the artifacts of its earlier attempts, and Pages refuses two of one name.
          name: github-pages-${{ github.run_attempt }}
          path: ${{ runner.temp }}/kept/site

  publish:
    needs: witness
    if: ${{ !cancelled() && needs.witness.outputs.site == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
      pages: write
      id-token: write
      attestations: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: ${{ needs.witness.outputs.artifact }}
      - run: tar -xf artifact.tar ./manifest.json
      - name: Attest the manifest, which holds the SHA-256 of every other file
        uses: actions/attest-build-provenance@v4
        with:
          subject-path: manifest.json
      - id: deploy
        uses: actions/deploy-pages@v5
        with:
          artifact_name: ${{ needs.witness.outputs.artifact }}
