"""Clean environments outside the checkout, and guards run in them."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Environment:
    def __init__(self, folder, python=sys.executable):
        subprocess.run([python, "-m", "venv", folder], check=True)
        self.python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"

    def pip(self, *args):
        subprocess.run([self.python, "-m", "pip", "--quiet", *args], check=True)

    def pytest(self, project, *args, **variables):
        """The exit status, and each result of the JSON report by its test's name."""
        report = project / "report.json"
        report.unlink(missing_ok=True)
        command = [
            self.python,
            "-B",
            "-m",
            "pytest",
            "--tad-offline",
            f"--tad-report={report}",
            *args,
        ]
        done = subprocess.run(command, cwd=project, env=os.environ | variables, capture_output=True)
        assert report.exists(), (done.stdout + done.stderr).decode()
        results = json.loads(report.read_bytes())["results"]
        return done.returncode, {each["test"].partition("::")[2]: each for each in results}


def new_project(folder, source):
    folder.mkdir()
    (folder / "test_guard.py").write_text(source)
    return folder
