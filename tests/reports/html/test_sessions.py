"""The report of real pytest sessions, in headless Chromium."""

from pathlib import Path

import numpy as np
import pytest

import tests.project  # noqa: F401 (It imports what the inner sessions could not load twice.)
from pytest_tadeval import evaluate

pytestmark = pytest.mark.untraced

LIBRARY = Path(__file__).parents[3] / "examples/library/tinydetect.py"

RED = """
from tinydetect import RollingZScore

def flipped(X):
    return abs(X[:, 0] - X.mean()) * (-1 if os.environ["FAULT"] else 1)

class Brittle(RollingZScore):
    def learn_one(self, x):
        if os.environ["FAULT"] and self.seen == 99:
            raise KeyError("<flow>")
        super().learn_one(x)

@pytest.mark.tad_datasets("nab/realKnownCause/nyc_taxi", "odds/wbc")
def test_z_score(tad_dataset, tad_run, tad_baseline):
    tad_baseline.check(tad_run(RollingZScore, tad_dataset))

def test_nab(tad_suite, tad_baseline):
    tad_baseline.check(tad_suite(RollingZScore, "nab/realTraffic/speed*"))

def test_flipped(tad_run, tad_baseline):
    tad_baseline.check(tad_run(flipped, "synthetic/spikes"))

def test_brittle(tad_run, tad_baseline):
    tad_baseline.check(tad_run(Brittle, "synthetic/spikes"))
"""

BRANCH = """
@pytest.mark.parametrize("dataset", {datasets})
def test_guard(dataset, tad_run, tad_baseline):
    tad_baseline.check(tad_run(gaussian, "synthetic/" + dataset))

@pytest.mark.skipif(bool(os.environ["FAULT"]), reason="a library is missing")
def test_optional(tad_run, tad_baseline):
    tad_baseline.check(tad_run(gaussian, "synthetic/spikes"))
"""


def test_the_example_without_its_abs_on_real_data(project, mirror, show):
    healthy = LIBRARY.read_text(encoding="utf-8")
    broken = healthy.replace("abs(x[i] - self.mean[i])", "(x[i] - self.mean[i])")
    project.pytester.makepyfile(tinydetect=healthy)
    project.record(RED)
    project.pytester.makepyfile(tinydetect=broken)
    project.run("--tad-baseline", "--tad-report=red.html", fault="on")
    tab = show(project.path / "red.html")

    # The check that raised is listed first, with its error.
    assert "1 raised an error" in tab.page.title()
    assert (tab.texts("#checks .pill")[0], tab.texts("#checks .name")[0][:12]) == (
        "error",
        "test_brittle",
    )
    assert "KeyError: '<flow>'" in tab.text("#about .notes")
    assert tab.texts("#series, #left-out") == []

    # Many points of NAB's 100 weigh less than most of AUROC's range.
    names = [name.split()[0] for name in tab.texts("#checks .name")]
    assert names.index("test_flipped") < names.index("test_nab")
    tab.type("nab_standard")
    assert float(tab.text("#checks td[data-field=change]")) < -2

    # The missed event's scores lie below the one line in the plot.
    scope = {}
    exec(broken, scope)
    run = evaluate(scope["RollingZScore"], "nab/realKnownCause/nyc_taxi")
    line = np.sort(run.scores)[-run.labels.sum()]
    [missed] = run.events.query("hits == 0").itertuples()
    peak = run.scores[missed.start : missed.stop].max()
    tab.type("nyc_taxi")
    tab.click("#own .causes a:has-text('missed now')")
    assert f"score, {peak:.4g}, is below the alert line, {line:.4g}." in tab.text("#why")
    drawn = tab.plot("layout.shapes.find((shape) => shape.name === 'alert line').y0")
    assert drawn == pytest.approx(line, rel=1e-3)

    tab.type("wbc")
    assert len(tab.texts("#ranking .annotation-text")) == 3


def test_a_branch_leads_with_its_accepted_drop_and_counts_unchecked_baselines(project, git, show):
    project.record(BRANCH.format(datasets=["spikes"]))
    git.commit()
    git("switch", "-c", "slip")
    project.write(BRANCH.format(datasets=["spikes", "level_shift"]))
    before = project.results("-k", "spikes")[1][0]["scores"][0]["now"]
    project.run("--tad-update", fault="lag")
    git.commit()
    outcome, results = project.results("--tad-base=main", "--tad-report=r.html", fault="lag")
    assert outcome.ret == 0
    tab = show(project.path / "r.html")

    assert tab.page.eval_on_selector("main", "main => main.children[1].id") == "base"
    assert "1 accepted drop" in tab.text("#base h2")
    after = next(each for each in results if "spikes" in each["test"])["scores"][0]["now"]
    assert f"auroc: {before:.3f} → {after:.3f}" in tab.texts("#base .what")[0]
    assert "An accepted drop is a worse value" in tab.text("#base")
    assert tab.text("#verdict.warn").endswith("1 baseline not checked")
    tab.click("#base > details summary")
    assert tab.texts("#base .pill")[-1] == "new check"
    tab.click("#unchecked summary")
    assert "test_optional" in tab.text("#unchecked li")
