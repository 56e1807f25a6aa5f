"""Run a tox environment on a machine that has only Python: `python run.py tests`."""

import os
import subprocess
import sys
import venv
from pathlib import Path

root = Path(__file__).resolve().parent
home = root / ".tox" / ".bootstrap"
python = home / ("Scripts" if os.name == "nt" else "bin") / "python"

if not (home / "ready").exists():
    venv.create(home, with_pip=True, clear=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "tox>=4.22"], check=True)
    (home / "ready").touch()

name, *arguments = sys.argv[1:] or [""]
action = ["run", "-e", name, "--", *arguments] if name else ["list"]
sys.exit(subprocess.run([python, "-m", "tox", *action], cwd=root).returncode)
