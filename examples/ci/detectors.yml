# Copy to .github/workflows/ and adjust the install line and the datasets.
name: Detectors

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

env:
  TADEVAL_DATA_DIR: ${{ github.workspace }}/.tad-data

jobs:
  guard:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # --tad-base needs the commit at which the branch left its base
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install the library, with pytest-tadeval[report] among its test dependencies
        run: pip install ".[test]"
      - name: Restore the datasets
        id: datasets
        uses: actions/cache/restore@v6
        with:
          path: .tad-data
          key: tad-data-${{ hashFiles('.github/workflows/detectors.yml') }}
          restore-keys: tad-data-
      - name: Fetch the datasets
        run: tadeval fetch odds nab
      - name: Save the datasets, before a check can fail the job
        if: steps.datasets.outputs.cache-hit != 'true'
        uses: actions/cache/save@v6
        with:
          path: .tad-data
          key: ${{ steps.datasets.outputs.cache-primary-key }}
      - name: Guard the detectors
        env:
          # A branch's name reaches the shell as a variable, so it is never run. Empty on a push.
          BASE: ${{ github.base_ref }}
          # Once a week, run every stored seed, also of code that nobody touched.
          PYTEST_ADDOPTS: ${{ github.event_name == 'schedule' && '--tad-all-seeds' || '' }}
        run: >-
          pytest --tad-baseline --tad-offline --tad-jobs=-1
          ${BASE:+"--tad-base=origin/$BASE"}
          --tad-report=scores/scores.md
          --tad-report=scores/scores.json
          --tad-report=scores/scores.html
      - name: Show the scores
        if: ${{ !cancelled() && hashFiles('scores/scores.md') != '' }}
        run: cat scores/scores.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: detector-scores
          path: scores/

  # After each merge, record what has changed harmlessly, so that contributors never have to.
  # This job runs the project's code, so it has no permission to write.
  refresh:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    outputs:
      changed: ${{ steps.patch.outputs.changed }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install ".[test]"
      - uses: actions/cache/restore@v6
        with:
          path: .tad-data
          key: tad-data-${{ hashFiles('.github/workflows/detectors.yml') }}
          restore-keys: tad-data-
      - name: Refresh the baselines, which fails on a drop
        run: pytest --tad-refresh --tad-jobs=-1
      - name: Save the changes as a patch
        id: patch
        run: |
          git add -- ':(glob)**/tad_baselines/*/*.json'
          git diff --cached > "$RUNNER_TEMP/baselines.patch"
          if [ -s "$RUNNER_TEMP/baselines.patch" ]; then echo changed=true >> "$GITHUB_OUTPUT"; fi
      - uses: actions/upload-artifact@v7
        if: steps.patch.outputs.changed
        with:
          name: baselines
          path: ${{ runner.temp }}/baselines.patch

  # This job may write, so it runs none of the project's code and takes only baseline files.
  pull-request:
    needs: refresh
    if: needs.refresh.outputs.changed
    runs-on: ubuntu-latest
    concurrency: refresh-baselines
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v7
        with:
          name: baselines
          path: ${{ runner.temp }}
      - name: Open a pull request, or update the open one
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: refresh-baselines
        run: |
          git apply --index --include='*tad_baselines/*.json' "$RUNNER_TEMP/baselines.patch"
          git -c user.name='github-actions[bot]' \
            -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message 'Refresh the detector baselines'
          git push --force origin "HEAD:refs/heads/$BRANCH"
          if [ "$(gh pr list --head "$BRANCH" --json isCrossRepository \
            --jq 'map(select(.isCrossRepository | not)) | length')" = 0 ]; then
            gh pr create --head "$BRANCH" --title 'Refresh the detector baselines' \
              --body 'Recorded by pytest --tad-refresh, which never accepts a drop.'
          fi
