name: apiwitness

on:
  schedule:
    - cron: "37 4 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: apiwitness

jobs:
  # This job runs your tests and the releases' code, so it gets no token that can write.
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
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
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
      - name: Install apiwitness
        run: |
          python -m venv "$RUNNER_TEMP/tool"
          "$RUNNER_TEMP/tool/bin/pip" wheel -q --no-deps -w "$RUNNER_TEMP/wheel" \
            "${SOURCE:?Set the repository variable APIWITNESS_SOURCE}"
          "$RUNNER_TEMP/tool/bin/pip" install -q "$RUNNER_TEMP"/wheel/*.whl
          echo "$RUNNER_TEMP/tool/bin" >> "$GITHUB_PATH"
          {
            echo "APIWITNESS_STORE=$RUNNER_TEMP/kept/store"
            echo "APIWITNESS_CACHE=$RUNNER_TEMP/cache"
            echo "UV_CACHE_DIR=$RUNNER_TEMP/cache/uv-downloads"
          } >> "$GITHUB_ENV"
      - name: Keep its wheel for pull requests from forks, which get no variables
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/wheel
          key: apiwitness-wheel-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Name this week's cache
        id: week
        run: date -u +"name=%G-%V" >> "$GITHUB_OUTPUT"
      - name: Restore downloads and bytecode
        id: downloads
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/cache
          key: apiwitness-cache-${{ steps.week.outputs.name }}
          restore-keys: apiwitness-cache-
      - name: Restore the snapshots, the site and the results of tests
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: |
            ${{ runner.temp }}/kept
            ${{ runner.temp }}/cache/results
          key: apiwitness-kept-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: apiwitness-kept-
      - name: Try the releases
        id: run
        shell: bash
        run: apiwitness run --config "$CONFIG"@BUILDS@ --out "$RUNNER_TEMP/report" 2>&1 | tee "$RUNNER_TEMP/log"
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
      - name: Keep the snapshots, the site and the results of tests, on a red night too
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: |
            ${{ runner.temp }}/kept
            ${{ runner.temp }}/cache/results
          key: apiwitness-kept-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep downloads and bytecode, once a week
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' && steps.downloads.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/cache
          key: ${{ steps.downloads.outputs.cache-primary-key }}
      - if: ${{ !cancelled() && steps.site.outcome == 'success' }}
        uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          # A run keeps the artifacts of its earlier attempts, and Pages refuses two of one name.
          name: github-pages-${{ github.run_attempt }}
          path: ${{ runner.temp }}/kept/site

  # The site can be public though the repository is not, and it replaces whatever is on Pages.
  publish:
    needs: witness
    if: >-
      !cancelled() && needs.witness.outputs.site == 'success' && github.event.repository.has_pages &&
      @WHEN@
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
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ needs.witness.outputs.artifact }}
      - run: tar -xf artifact.tar ./manifest.json
      - name: Attest the manifest, which holds the SHA-256 of every other file
        # A private repository can do so only on GitHub Enterprise Cloud.
        if: github.event.repository.visibility == 'public'
        uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        with:
          subject-path: manifest.json
      - id: deploy
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        with:
          artifact_name: ${{ needs.witness.outputs.artifact }}
