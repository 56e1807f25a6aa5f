"""Remake the README's table, failure and picture from a copy of the example library."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.reports.html.browser import screenshot

ROOT = Path(__file__).parent.parent
# The slip: the score loses its absolute value, and so every anomaly below the mean.
SLIP = ("abs(x[i] - self.mean[i])", "(x[i] - self.mean[i])")


def pytest_output(folder, *args):
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:randomly", "--tad-baseline", *args]
    environment = os.environ | {"COLUMNS": "80"}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True
    ).stdout


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "library")
        shutil.copytree(
            ROOT / "examples/library", folder, ignore=shutil.ignore_patterns("__pycache__")
        )
        source = folder / "tinydetect.py"
        source.write_text(source.read_text().replace(*SLIP))
        output = pytest_output(folder)
        pytest_output(folder, "--tad-report=report.html")
        screenshot(folder / "report.html", ROOT / "docs/report.png")
    parts = {
        "failure": re.search(r"^>.*\n(?:E.*\n)+", output, re.M)[0],
        "table": re.search(r"^=+ tadeval scores =+\n(?s:.*?)^\d+ checks.*\n", output, re.M)[0],
    }
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for name, text in parts.items():
        start = readme.index("```text\n", readme.index(f"<!-- {name} -->")) + len("```text\n")
        text = re.sub(" +\n", "\n", text)
        readme = readme[:start] + text + readme[readme.index("```", start) :]
    (ROOT / "README.md").write_text(readme, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
