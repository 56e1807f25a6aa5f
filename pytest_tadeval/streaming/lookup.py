"""Find a metric by name, and keep its value once it is computed."""

import json
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from pytest_tadeval.datasets import Protocol
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import check_setting
from pytest_tadeval.streaming.definition import METRICS, Metric
from pytest_tadeval.undefined import Undefined

_SCIKIT_LEARN_NAMES = {"average_precision": "aupr", "roc_auc": "auroc"}


def metric(name_or_metric: str | Metric, /, **settings: Any) -> Metric:
    """Return a metric with some of its settings changed. It goes wherever a metric's name goes.

    Args:
        name_or_metric: A name such as "vus_pr", or a `Metric`.
        **settings: New values for its settings. The others come from the dataset's protocol, or
            else keep their defaults.

    >>> metric("vus_pr", window=50).settings
    {'window': 50, 'thresholds': 'all'}
    """
    if not isinstance(name_or_metric, str | Metric):
        raise InputError(f"A metric is a name such as 'auroc' or a Metric, not {name_or_metric!r}.")
    if name_or_metric in _SCIKIT_LEARN_NAMES and name_or_metric not in METRICS:
        ours = _SCIKIT_LEARN_NAMES[name_or_metric]
        raise InputError(f"Unknown metric {name_or_metric!r}. Here it is called {ours!r}.")
    found = name_or_metric if isinstance(name_or_metric, Metric) else METRICS[name_or_metric]
    if isinstance(name_or_metric, str) and found.settings:
        found = replace(found, unchosen=frozenset(found.settings))
    if not settings:
        return found
    for name in settings:
        check_setting(name, list(found.settings), kind=f"{found.name} setting")
    plain = {name: it.item() if isinstance(it, np.generic) else it for name, it in settings.items()}
    unchosen = found.unchosen.difference(plain)
    return replace(found, settings={**found.settings, **plain}, unchosen=unchosen)


def under_protocols(name_or_metric: str | Metric, protocols: Iterable[Protocol]) -> Metric:
    """Return a metric with the protocols' values for the settings that the user did not choose."""
    found = metric(name_or_metric)
    if not found.unchosen:
        return found
    chosen = found.settings.keys() - found.unchosen
    given = [
        {name: value for name, value in settings.items() if name not in chosen}
        for protocol in protocols
        if (settings := protocol.metric_settings.get(found.name))
    ]
    if any(settings != given[0] for settings in given):
        raise InputError(
            f"The datasets' protocols give {found.name} different settings. "
            f"Choose with metric({found.name!r}, ...)."
        )
    return metric(found, **(given[0] if given else {}))


class Metrics(Mapping[str, float]):
    """The value of any metric, by name or as a `Metric`. Each is computed when first asked for.

    Iterating gives the names of the metrics that a check guards by default.
    """

    def __init__(
        self,
        find: Callable[[str | Metric], Metric],
        measure: Callable[[Metric], float],
        defaults: tuple[str, ...],
        cache: dict[Hashable, Any],
    ) -> None:
        self._find, self._measure, self._defaults, self._cache = find, measure, defaults, cache

    def __getitem__(self, name_or_metric: str | Metric) -> float:
        wanted = self._find(name_or_metric)
        settings = json.dumps(dict(wanted.settings), sort_keys=True) if wanted.settings else ""
        key = (wanted.name, id(wanted.compute), wanted.corpus, settings)
        if key not in self._cache:
            # Keeping the metric keeps its function alive, so no other function can take its id.
            self._cache[key] = _as_value(self._measure(wanted), wanted.name), wanted
        value: float = self._cache[key][0]
        return value

    def get(self, name_or_metric: str | Metric, default: Any = None) -> Any:
        return default if name_or_metric not in self else self[name_or_metric]  # noqa: SIM401

    def __contains__(self, name: object) -> bool:
        return isinstance(name, Metric) or name in METRICS

    def __iter__(self) -> Iterator[str]:
        return iter(self._defaults)

    def __len__(self) -> int:
        return len(self._defaults)

    def __repr__(self) -> str:
        return repr(dict(self))


def _as_value(value: object, name: str) -> float:
    if isinstance(value, Undefined):
        return value
    if not isinstance(value, Real | np.bool_):
        raise InputError(f"The metric {name} must return a number, not {type(value).__name__}.")
    return float(value) if math.isfinite(value) else Undefined(f"{name} came out as {value}")
