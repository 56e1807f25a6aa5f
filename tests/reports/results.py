"""Results made by hand, and names that could be mistaken for markup."""

from hypothesis import strategies as st
from msgspec.structs import replace

from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.views import terminal
from pytest_tadeval.verdict.result import Outcome, Result, Row

HOSTILE = [
    "<script>x</script>",
    "a|b",
    "=1+1",
    "a\\|b",
    "`x` *y* __z__",
    "[a](http://x.org)",
    "&lt;",
    "a\nb\x1b",
]
names = st.one_of(st.sampled_from(HOSTILE), st.text('ab \\|`*_[]<>&!~=@-+,"\n', min_size=1))


def result(dataset="d", now=0.8, outcome=Outcome.UNCHANGED, detector="A", test=None, **fields):
    score = Row(dataset, "affiliation_precision", outcome, now, 0.8, 0.071, 0.01, 0.05, 0.5)
    test = test or f"tests/test_it.py::test_{detector}[{dataset}]"
    scores = (replace(score, **fields),)
    return Result(dataset, outcome, scores, test, detector, 12, 1.5e-3, inputs={dataset: "abc"})


def shown(results, detail=Detail.NORMAL, width=80, **more):
    return [text for text, _ in terminal.render(ScoreTable(results, **more), detail, width)]
