"""Remake the output that the README and the tutorial show, and the README's picture."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.manual import README, ROOT, TUTORIAL, follow

# With `-m pytest`, the commands at the end of a failed run would start with "python -m".
PYTEST = "import pytest; raise SystemExit(pytest.main())"


def shell(folder, python=sys.executable):
    """A function that runs `python ...` or `pytest ...` in a terminal of 80 columns."""
    environment = os.environ | {"COLUMNS": "80", "TADEVAL_OFFLINE": "1"}
    environment.pop("CI", None)  # With it, pytest prints each failure a second time.

    def run(words):
        arguments = words[1:] if words[0] == "python" else ["-c", PYTEST, *words[1:]]
        command = [python, "-B", *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def main():
    from tests.reports.html.browser import screenshot

    for page in (TUTORIAL, README):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            page.write_text(follow(page, folder, shell(folder)), encoding="utf-8", newline="\n")
            if page == README:
                shell(folder)(["pytest", "--tad-report=tad.html"])
                screenshot(folder / "tad.html", ROOT / "docs/pictures/report.png")


if __name__ == "__main__":
    main()
