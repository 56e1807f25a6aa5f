"""The verdict against another implementation, in place of a stored baseline."""

from pytest_tadeval.verdict import update
from pytest_tadeval.verdict.check import check, has_values
from pytest_tadeval.verdict.explanation import explain
from pytest_tadeval.verdict.samples import Chosen, Samples, Subject
from pytest_tadeval.verdict.tolerances import CheckSettings, Tolerance


def assert_not_worse(
    run: Subject,
    reference: Subject,
    *,
    metrics: Chosen = None,
    tolerance: Tolerance = None,
    seeds: int | None = None,
    jobs: int = 1,
) -> None:
    """Fail if a run or suite scores lower than a reference on the same data, beyond seed noise.

    >>> from pytest_tadeval import Run
    >>> old = Run.from_scores([0, 0, 1, 0], [0.1, 0.9, 0.8, 0.2], name="pump")
    >>> new = Run.from_scores([0, 0, 1, 0], [0.1, 0.3, 0.8, 0.2], name="pump")
    >>> assert_not_worse(new, old)
    """
    __tracebackhide__ = True
    limits = CheckSettings().overridden(tolerance, seeds)
    samples, old = Samples(run, metrics, jobs=jobs), Samples(reference, metrics, jobs=jobs)
    if not has_values(old):
        reasons = check(old, None, limits, allow_constant=True).causes
        raise AssertionError(f"The reference has no score to compare with: {'; '.join(reasons)}.")
    result = check(samples, update.record(old, limits), limits)
    if result.outcome.fails:
        advice = f"The baseline here is the reference, {reference.detector}."
        raise AssertionError(explain(result, advice))
