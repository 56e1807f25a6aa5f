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
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install the library, with pytest-tadeval[report] among its test dependencies
        run: pip install ".[test]"
      - uses: actions/cache@v4
        with:
          path: .tad-data
          key: tad-data-${{ hashFiles('.github/workflows/detectors.yml') }}
          restore-keys: tad-data-
      - name: Fetch the datasets
        run: python -m pytest_tadeval fetch odds nab
      - name: Guard the detectors
        env:
          # Once a week, also look for faults that spare the first seed.
          PYTEST_ADDOPTS: ${{ github.event_name == 'schedule' && '--tad-all-seeds' || '' }}
        run: >-
          pytest --tad-baseline --tad-offline --tad-jobs=-1
          --tad-report=scores/scores.md
          --tad-report=scores/scores.json
          --tad-report=scores/scores.html
      - name: Show the scores
        if: ${{ !cancelled() && hashFiles('scores/scores.md') != '' }}
        run: cat scores/scores.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: detector-scores
          path: scores/
