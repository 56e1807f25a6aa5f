"""The manual's pages and their code. As a script, it checks that code with strict mypy."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
TUTORIAL = ROOT / "docs/tutorial.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(?P<language>\w+)\n(?P<code>.*?)^```", re.M | re.S)


def blocks(page, language="python"):
    found = BLOCK.finditer(page.read_text(encoding="utf-8"))
    return [block["code"] for block in found if block["language"] == language]


def files(page):
    """The page's Python by file. A block that starts with `# name.py` belongs to that file."""
    sources = {}
    for code in blocks(page):
        named = re.match(r"# (\w+\.py)\n", code)
        name = named[1] if named else "test_page.py"
        sources[name] = f"{sources[name]}\n\n{code}" if name in sources else code
    return sources


def edit(folder, diff):
    removed, added = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] == sign)
        for sign in "-+"
    )
    [path] = (path for path in folder.glob("*.py") if removed in path.read_text())
    path.write_text(path.read_text().replace(removed, added))


def excerpt(output):
    """What a page shows of pytest's output: the failure's message and the plugin's summary."""
    failure = re.findall(r"^E(?: .*)?$", output, re.M)
    summary = re.search(r"^=+ tadeval scores =+\n(.*?)^=", output, re.M | re.S)[1]
    heading = " tadeval scores ".center(80, "=")  # On Windows, pytest makes it one column shorter.
    return "".join(f"{line.rstrip()}\n" for line in [*failure, heading, *summary.splitlines()])


def follow(page, folder, run):
    """Do in `folder` what a page tells its reader, and return the page with today's output.

    `run` takes a command as a list of words, and returns its exit status and its output. A
    command must fail if, and only if, the page shows a failure below it.
    """
    for name, source in files(page).items():
        (folder / name).write_text(source)

    def step(block):
        if block["language"] == "diff":
            edit(folder, block["code"])
        if block["language"] != "console":
            return block[0]
        command, *shown = block["code"].splitlines()
        status, output = run(command.removeprefix("$ ").split())
        assert status == any(line.startswith("E") for line in shown), output
        return f"```console\n{command}\n{excerpt(output) if shown else ''}```"

    return BLOCK.sub(step, page.read_text(encoding="utf-8"))


def check_types():
    with tempfile.TemporaryDirectory() as scratch:
        modules = []
        for page in PAGES:
            for name, source in files(page).items():
                # Other pages import the tutorial's modules, so those keep their names.
                prefix = "" if page == TUTORIAL else f"{page.parent.name}_{page.stem}_"
                modules.append(Path(scratch, re.sub(r"\W", "_", prefix) + name))
                modules[-1].write_text(source, encoding="utf-8")
        modules += [*ROOT.glob("examples/*/*.py"), *ROOT.glob("docs/**/*.py")]
        return subprocess.run([sys.executable, "-m", "mypy", *modules], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(check_types())
