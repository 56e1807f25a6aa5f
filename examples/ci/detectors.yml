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
        run: python -m pytest_tadeval fetch odds nab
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
