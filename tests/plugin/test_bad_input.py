"""Each mistake gets a message that names it, with no internals shown and nothing written."""

import pytest

from tests.project import GUARD

RUN = 'tad_run(gaussian, "synthetic/spikes")'


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ('tad_run(gaussian, "synthetic/spike")', "Did you mean 'synthetic/spikes'"),
        ('tad_run(42, "synthetic/spikes")', "no detector"),
        ("tad_baseline.check(0.93)", "Expected a Run or a Suite, not float"),
        (f"tad_baseline.check({RUN}, metrics=['auorc'])", "Did you mean 'auroc'"),
        (f"tad_baseline.check({RUN}, metrics=[])", "at least one metric"),
        (f"tad_baseline.check({RUN}, tolerance=2)", "share of the metric's range"),
        (f"tad_baseline.check({RUN}, tolerance=float('nan'))", "share of the metric's range"),
        (f"tad_baseline.check({RUN}, tolerance={{'aurc': 0.1}})", "not guarded here"),
        (f"tad_baseline.check({RUN}, tolerance={{'auroc': 1}})", "below its range"),
        (f"tad_baseline.check({RUN}, metrics=Metric('m', lambda run: 1e200))", "m is 1e+200"),
        (f"tad_baseline.check({RUN}, exact='yes')", "True or False"),
        (f"tad_baseline.check({RUN}, dataset_tolerance=0.1)", "is for a suite"),
        (
            f"tad_baseline.check(Suite.from_runs([{RUN}]), "
            "dataset_tolerance={'lost_incidents': 1})",
            "counts the whole check",
        ),
        (f"tad_baseline.check({RUN}, seeds=0)", "seeds is a count"),
        (f"tad_baseline.check({RUN}, name='')", "defaults to the dataset's name"),
        (f"tad_baseline({RUN})", "Call tad_baseline.check(run)"),
        (
            "import pandas; tad_run(lambda X: pandas.DataFrame(X)['a'], 'synthetic/spikes')",
            "(test_it.py:6, in <lambda>)",
        ),
        (f"[tad_baseline.check({RUN}) for _ in 'ab']", "two checks named 'synthetic/spikes'"),
    ],
)
def test_a_wrong_argument(project, body, said):
    project.write(
        "from pytest_tadeval import Metric, Suite\n",
        f"def test_it(tad_run, tad_baseline):\n    {body}",
    )
    result = project.run("--tad-update")
    result.assert_outcomes(failed=1)
    assert said in result.stdout.str()
    assert "pytest_tadeval/" not in result.stdout.str()
    assert project.files() == {}


def test_a_detector_that_raises_shows_its_own_line(project):
    project.write("""
        class Broken:
            def score_one(self, x):
                return 1 / 0
            def learn_one(self, x): ...

        def test_it(tad_run, tad_baseline):
            tad_baseline.check(tad_run(Broken, "synthetic/spikes"))
    """)
    result = project.run("--tad-update")
    result.stdout.fnmatch_lines([">*return 1 / 0", ">*tad_baseline.check*", "E*synthetic/spikes*"])
    assert "pytest_tadeval/" not in result.stdout.str()
    assert "pytest_tadeval" in project.run("--full-trace").stdout.str().partition("E  ")[0]


def test_a_frozen_error_of_a_detector_fails_only_its_test(project):
    project.write("""
        from dataclasses import dataclass

        @dataclass(frozen=True)
        class Refused(Exception):
            status: int

        def service(points):
            raise Refused(503)

        def test_it(tad_run):
            tad_run(service, "synthetic/spikes")
    """)
    project.run().assert_outcomes(failed=1)


def test_an_assertion_shows_only_the_users_lines_also_without_a_fixture(project):
    project.write("""
        from pytest_tadeval import assert_at_least, evaluate

        def test_low():
            assert_at_least(evaluate(gaussian, "synthetic/drift"), auroc=1.0)

        def test_misspelt():
            evaluate(gaussian, "synthetic/drfit")
    """)
    result = project.run()
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines([">*assert_at_least(*", "E*auroc*", ">*drfit*"])
    assert "pytest_tadeval/" not in result.stdout.str()


def test_nan_scores_are_not_recorded(project):
    project.write(GUARD)
    project.run("--tad-update", fault="nan").stdout.fnmatch_lines(["E*NaN*"])
    assert project.files() == {}


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: b"<<<<<<< HEAD\n" + text, "merge conflict at line 1"),
        (lambda text: text.replace(b'"format": ', b'"format": 9'), "has format 9*Upgrade"),
        (lambda text: text[:200], "is damaged"),
        (lambda text: b"", "is damaged"),
    ],
)
def test_a_damaged_baseline_is_named_and_never_overwritten(project, damage, said):
    [(name, content)] = project.record(GUARD).items()
    (project.path / name).write_bytes(damage(content))
    result = project.run("--tad-update", "--tad-prune")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([f"E*{name}*{said}*"])
    assert project.files() == {name: damage(content)}


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("@pytest.mark.tad_datasets('odds/cardi')\ndef test_it(tad_dataset): ...", "odds/cardio"),
        ("@pytest.mark.tad_datasets('odds')\ndef test_it(): ...", "does not take tad_dataset"),
        (
            "@pytest.mark.tad_datasets(shingle=3)\ndef test_it(tad_dataset): ...",
            "shingle to tad_run",
        ),
        ("@pytest.mark.tad_datasets([])\ndef test_it(tad_dataset): ...", "Name what to run on"),
        ("def test_it(request): request.getfixturevalue('tad_dataset')", "must be an argument"),
        (
            "from pytest_tadeval import Dataset\n"
            "@pytest.mark.tad_datasets(Dataset('a', [1], [0]), Dataset('a', [2], [0]))\n"
            "def test_it(tad_dataset): ...",
            "2 datasets named 'a'",
        ),
    ],
)
def test_a_wrong_marker(project, source, said):
    project.write(source)
    result = project.run()
    assert result.ret != 0
    assert said in result.stdout.str()
    assert "pytest_tadeval/" not in result.stdout.str()


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--tad-jobs=0"], "--tad-jobs takes"),
        (["-o", "tad_seeds=many"], "many"),
        (["-o", "tad_tolerance=5"], "share of the metric's range"),
        (["--tad-report=scores.txt"], "must end in one of"),
        (["--tad-report=test_it.py/scores.md"], "Cannot write"),
        (["--tad-report=tad_baselines/test_it/test_guard.json"], "holds only baselines"),
    ],
)
def test_a_wrong_option_is_refused_before_any_test_runs(project, args, said):
    project.write(GUARD)
    result = project.run(*args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert said in result.stderr.str()


MISSING = """
    @pytest.mark.tad_datasets("odds/wbc")
    def test_by_marker(tad_dataset): ...

    def test_by_name(tad_run):
        tad_run(gaussian, "odds/glass")
"""


def test_missing_data_fails_and_names_the_mirror(project, monkeypatch):
    monkeypatch.setenv("TADEVAL_OFFLINE", "")
    monkeypatch.setenv("TADEVAL_MIRROR", "http://127.0.0.1:9")  # were --tad-offline to fail
    project.write(MISSING)
    result = project.run("--tad-offline")
    result.assert_outcomes(errors=1, failed=1)
    result.stdout.fnmatch_lines(["E*offline*TADEVAL_MIRROR*"])
    assert "pytest_tadeval/" not in result.stdout.str()


def test_skipping_missing_data_is_opt_in_and_counted(project):
    project.write(MISSING)
    result = project.run("-o", "tad_skip_missing_data=true")
    result.assert_outcomes(skipped=2)
    result.stdout.fnmatch_lines(["2 tests skipped for missing data."])
