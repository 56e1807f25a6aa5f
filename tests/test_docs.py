"""The code in the manual runs, and the manual is complete."""

import re
import shutil
from pathlib import Path

import pytest

import tests.project  # noqa: F401  It loads numpy before pytester notes which modules to keep.
from pytest_tadeval.plugin import options

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_a_pages_code_records_and_then_passes(page, project, request):
    conftest = [block for block in blocks(page) if block.startswith("# conftest.py")]
    source = "\n\n".join(block for block in blocks(page) if block not in conftest)
    if re.search(r'"(odds|nab)[/"]', source):
        request.getfixturevalue("mirror")
    project.ini("tad_seeds = 3")
    if "PumpMonitor" in source:
        others = shutil.ignore_patterns("test_*", "tad_baselines", "__pycache__")
        shutil.copytree(ROOT / "examples/plant", project.path, ignore=others, dirs_exist_ok=True)
    project.pytester.makeconftest("\n".join(conftest))
    project.pytester.makepyfile(test_page=source + "\n\ndef test_the_rest_ran_on_import(): pass")
    rows = (f"{i},{i % 7 + 9 * (i % 150 == 149)},{int(i % 150 == 149)}" for i in range(600))
    (project.path / "pump.csv").write_text("\n".join(["time,flow,label", *rows]))
    assert project.run("--tad-update").ret == 0
    assert project.run().ret == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_every_option_is_in_the_reference():
    declared = set(re.findall(r'"(--tad-[\w-]+|tad_\w+)"', Path(options.__file__).read_text()))
    reference = (ROOT / "docs/options.md").read_text(encoding="utf-8")
    assert len(declared) > 10
    assert [name for name in declared if f"`{name}" not in reference] == []


def test_the_examples_pass_on_their_committed_baselines(project):
    result = project.run(ROOT / "examples", "--tad-baseline", "-p", "no:cacheprovider")
    assert result.ret == 0
    assert "stale" not in result.stdout.str()
