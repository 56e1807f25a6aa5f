"""The contract's check that a detector reads a dict by its keys, and not by their order."""

from typing import Any

from pytest_tadeval.assertions.contract.trial import DEFAULT_DATASET, DRIFTING_DATASET, Trial
from pytest_tadeval.datasets import Dataset, load_dataset
from pytest_tadeval.detectors import Stream
from pytest_tadeval.errors import DetectorError

SEVERAL_FEATURES = "synthetic/broken_correlation"


def key_order(trial: Trial) -> str | None:
    stream = trial.connected
    if not isinstance(stream, Stream) or stream.takes == "array":
        return None
    if trial.points.width > 1:
        return _reordered(trial)
    if stream.univariate or trial.points.dataset.name not in (DEFAULT_DATASET, DRIFTING_DATASET):
        return None
    # The default data has one feature, and so no order. The detector need not be made for more.
    data = load_dataset(SEVERAL_FEATURES)
    try:
        wider = trial.on(data)
        found = _reordered(wider)
    except DetectorError:
        return None
    return None if not found or _reads_one_value(wider, data) else f"on {data.name}, {found}"


def _reordered(trial: Trial) -> str | None:
    # The first point stays, as many detectors draw weights for the keys as they meet them.
    scored = trial.with_input(lambda _, index, point: _reversed(point) if index % 2 else point)
    # A sum in another order rounds differently, which can flip an alert. So only scores count.
    found = trial.effect(scored.scores[trial.points.warmup :])
    return found and f"when every other point has its keys in reverse order, {found}"


def _reversed(point: Any) -> Any:
    if type(point) is tuple:
        return tuple(map(_reversed, point))
    return dict(reversed(point.items())) if isinstance(point, dict) else point


def _reads_one_value(trial: Trial, data: Dataset) -> bool:
    """Whether it takes the first or the last value of a dict for its only one."""
    columns = (Dataset(data.name, data.X[:, it], data.y, protocol=data.protocol) for it in (0, -1))
    return any(not trial.difference(trial.expected, trial.on(it).expected) for it in columns)
