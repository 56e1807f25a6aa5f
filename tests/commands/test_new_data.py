"""The commands and --tad-base tell an honest update of the data from one that hides a drop."""

import pytest

from tests.commands.test_history import steps

pytestmark = pytest.mark.untraced

FLEET = """
    import numpy as np
    from pytest_tadeval import Dataset

    def pump(name, months):
        y = np.arange(100 * months) % 50 >= 45
        noise = np.random.RandomState(ord(name)).normal(size=len(y)).round(3)
        return Dataset(f"pump-{{name}}", noise + 4 * y, y)

    def level(X):
        return np.roll(X[:, 0], {lag})

    def {test}(tad_suite, tad_baseline):
        pumps = [pump(name, {months}) for name in {pumps!r}]
        tad_baseline.check(tad_suite(level, pumps, threshold=3), name="fleet")
"""


@pytest.fixture
def month(project, git):
    """Record and commit the fleet as it is after so many months."""

    def record(months, *flags, lag=0, pumps="ab", test="test_fleet"):
        project.write(FLEET.format(months=months, lag=lag, pumps=pumps, test=test))
        assert project.run(*flags or ["--tad-refresh"]).ret == 0
        git.commit()

    record(3)
    git("tag", "start")
    return record


def test_a_year_of_new_rows_has_an_outcome_for_each_month(month, command, project):
    for months in range(4, 15):
        month(months)
    status, said = command("diff", "HEAD~")
    assert (status, "200 new rows" in said) == (0, True)
    assert command("diff", "start")[0] == 0
    said = project.run("--tad-base=start").stdout.str()
    assert "no accepted drop" in said
    assert "1 data update" in said

    month(15, "--tad-update", lag=20)
    assert command("diff", "HEAD~")[0] == 1
    said = command("history")[1]
    assert [step[-2] for step in steps(said)] == ["new", *["unchanged"] * 11, "REGRESSED"]
    assert said.count("200 new rows") >= 12


def test_a_drop_between_two_honest_updates_of_one_branch_is_shown(month, command, project):
    month(4)
    month(5, "--tad-update", lag=20)
    month(6, lag=20)
    assert [command("diff", old)[0] for old in ("start", "HEAD~2", "HEAD~")] == [1, 1, 0]
    project.run("--tad-base=start").stdout.fnmatch_lines(
        ["*1 accepted drop*", "  lost_incidents: 0 -> 16 *"]
    )


def test_a_test_that_is_renamed_as_its_data_grows_needs_a_person(month, command, project):
    project.write(FLEET.format(months=4, lag=0, pumps="ab", test="test_new"))
    refused = project.run("--tad-refresh", "--tad-prune")
    assert (refused.ret, "against the unused baseline" in refused.stdout.str()) == (1, True)
    month(4, "--tad-update", "--tad-prune", test="test_new")
    found, said = command("diff", "start")
    assert (found, "Deleted" in said, "It was test_it::test_fleet" in said) == (1, False, True)


def test_a_new_series_is_no_concern_and_a_dropped_one_is(month, command, project):
    month(4, pumps="abc")
    assert command("diff", "start")[0] == 0
    month(4, "--tad-refresh", "--tad-prune", pumps="bc")
    status, said = command("diff", "start")
    assert (status, "pump-a" in said) == (1, True)
    assert "1 removed guard" in project.run("--tad-base=start").stdout.str()


def test_recording_anew_on_other_data_hides_no_drop(month, command, project):
    for name in project.files():
        (project.path / name).unlink()
    month(4, lag=20)
    assert command("diff", "start")[0] == 1
    assert "1 replaced baseline" in project.run("--tad-base=start").stdout.str()


def test_markdown_does_not_ask_to_store_an_update_that_is_stored(month, command):
    month(4)
    status, said = command("diff", "HEAD~", "--markdown")
    assert (status, "200 new rows" in said, "--tad-" in said) == (0, True, False)


def test_history_shows_an_incident_that_was_traded_for_another(project, git, command):
    source = """
        from pytest_tadeval import Dataset

        def test_it(tad_run, tad_baseline):
            values = [0] * 20 + [9] + [0] * 20 + [-9] + [0] * 20
            data = Dataset("pump", values, [it != 0 for it in values])
            run = tad_run(lambda X: {} * X[:, 0], data, threshold=5)
            tad_baseline.check(run, metrics=["pointwise_recall", "false_alert_rate"])
    """
    for sign in (1, -1):
        project.record(source.format(sign))
        git.commit()
    assert "REGRESSED" in command("history")[1]
