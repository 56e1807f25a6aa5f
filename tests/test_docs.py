"""The code in the manual runs, its output is today's, and its reference is complete."""

import inspect
import json
import re
import runpy
import shutil
from importlib import import_module
from pathlib import Path

import joblib
import pandas as pd
import pytest
import requests
from sklearn.svm import OneClassSVM

import pytest_tadeval
import tests.project  # noqa: F401  It loads numpy before pytester notes which modules to keep.
from pytest_tadeval.plugin import options
from pytest_tadeval.streaming import METRICS
from tests.manual import PAGES, README, ROOT, TUTORIAL, files, follow

pytestmark = pytest.mark.untraced

for _name in ("pyod.models.knn", "pysad.models", "river.preprocessing", "sklearn.ensemble"):
    import_module(_name)

WITH_CODE = [page for page in PAGES if files(page) and page not in (README, TUTORIAL)]
API = (ROOT / "docs/reference/api.rst").read_text(encoding="utf-8")


def title(page):
    return page.relative_to(ROOT).as_posix()


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [README, TUTORIAL], ids=title)
def test_each_step_gives_the_output_that_the_page_shows(page, project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(words):
        if words[0] == "python":
            runpy.run_path(words[1])
            return 0, ""
        result = project.run(*words[1:])
        return result.ret, result.stdout.str()

    assert "got worse" in text(page)
    assert follow(page, project.path, run) == text(page), "Run `python run.py readme`."


def a_service(url, json, timeout, dumps=json.dumps):
    response = requests.Response()
    response.status_code = 200
    response._content = dumps([abs(flow - 120) for flow in json]).encode()
    return response


@pytest.fixture
def readers_project(project, monkeypatch):
    """What a reader has after the tutorial, with a trained model and a scoring service."""
    for name in ("make_data.py", "detector.py"):
        (project.path / name).write_text(files(TUTORIAL)[name])
    runpy.run_path("make_data.py")
    joblib.dump(OneClassSVM(nu=0.01).fit(pd.read_csv("pump.csv")[["flow"]][:500]), "model.joblib")
    monkeypatch.setenv("DETECTOR_URL", "unused")
    monkeypatch.setattr(requests, "post", a_service)
    project.ini("tad_seeds = 2")
    return project


@pytest.mark.parametrize("page", WITH_CODE, ids=title)
def test_a_pages_code_records_and_then_passes(page, readers_project):
    project = readers_project
    if "PumpMonitor" in text(page):
        others = shutil.ignore_patterns("test_*", "tad_baselines", "__pycache__")
        shutil.copytree(ROOT / "examples/plant", project.path, ignore=others, dirs_exist_ok=True)
    sources = {"test_page.py": ""} | files(page)
    sources["test_page.py"] += "\n\ndef test_the_rest_ran_on_import(): pass"
    for name, source in sources.items():
        (project.path / name).write_text(source, encoding="utf-8")

    checks = "tad_baseline.check" in sources["test_page.py"]
    for flags in [["--tad-refresh"], ["--tad-baseline"]] if checks else [[]]:
        result = project.run(*flags)
        assert result.ret == 0
        assert "skipped" not in result.parseoutcomes()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=title)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(linked), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
            ]


def test_the_pages_that_the_source_cites_exist():
    sources = "".join(map(text, ROOT.glob("pytest_tadeval/**/*.py")))
    cited = re.findall(r"docs/[\w/-]+\.md", sources)
    assert cited
    assert [page for page in cited if not (ROOT / page).exists()] == []


def test_every_option_is_in_the_reference():
    declared = set(re.findall(r'"(--tad-[\w-]+|tad_\w+)"', text(Path(options.__file__))))
    reference = text(ROOT / "docs/reference/options.md")
    assert len(declared) > 10
    assert [name for name in declared if f"`{name}" not in reference] == []


def test_every_metric_is_in_the_reference():
    reference = text(ROOT / "docs/reference/metrics.md")
    names = [metric.name for metric in METRICS.values()]
    families = {name: re.sub("(precision|recall|f1)$", "*", name) for name in names}
    assert len(families) > 20
    assert [it for it in families.items() if not any(f"`{x}`" in reference for x in it)] == []


def test_every_public_name_is_in_the_reference():
    listed = re.findall(r"^\.\. auto\w+:: (\w+)", API, re.M)
    assert sorted([*listed, "__version__", "metrics"]) == sorted(pytest_tadeval.__all__)


def callables():
    """The functions, classes and methods that the reference shows with their arguments."""
    entries = re.findall(r"^\.\. auto(?:class|function):: (\w+)(\(\))?\n((?:   .*\n)*)", API, re.M)
    for name, made_by_the_plugin, members in entries:
        owner = getattr(pytest_tadeval, name)
        if not made_by_the_plugin:
            yield owner
        found = (getattr(owner, member, None) for member in re.findall(r"\w+", members))
        yield from filter(inspect.isroutine, filter(callable, found))
    yield from filter(inspect.isfunction, vars(pytest_tadeval.metrics).values())


def test_the_reference_explains_every_argument():
    unexplained = [
        f"{each.__qualname__}({argument})"
        for each in callables()
        for argument in inspect.signature(each).parameters.keys() - {"self"}
        if not re.search(rf"^ +\**{argument}:|`{argument}`", inspect.getdoc(each) or "", re.M)
    ]
    assert unexplained == []


def test_the_examples_pass_on_their_committed_baselines(project):
    result = project.run(ROOT / "examples", "--tad-baseline", "-p", "no:cacheprovider")
    assert result.ret == 0
    assert "stale" not in result.stdout.str()
