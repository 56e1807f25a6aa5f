"""The contract's check that a detector reads a dict by its keys, and not by their order."""

from dataclasses import replace
from itertools import count
from typing import Any

from pytest_tadeval.assertions.contract.trial import Trial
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
    if stream.univariate or not trial.on_default_data:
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
    def twist(detector: object) -> Stream:
        stream: Stream = trial.connect(detector)
        indices = count()

        def reordered(point: Any) -> Any:
            # The first point stays, as many detectors draw weights for the keys as they meet them.
            return _reversed(point) if next(indices) % 2 else point

        return replace(stream, takes=lambda *span: map(reordered, stream.read(*span)))

    found = trial.effect(trial.again(twist))
    return found and f"when every other point has its keys in reverse order, {found}"


def _reversed(point: Any) -> Any:
    if type(point) is tuple:
        return tuple(map(_reversed, point))
    return dict(reversed(point.items())) if isinstance(point, dict) else point


def _reads_one_value(trial: Trial, data: Dataset) -> bool:
    """Whether it takes the first or the last value of a dict for its only one."""
    for column in (0, -1):
        alone = Dataset(data.name, data.X[:, column], data.y, protocol=data.protocol)
        if not trial.difference(trial.expected, trial.on(alone).expected):
            return True
    return False
