"""Alert rules that judge each score by the ones before it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pytest_tadeval import metrics
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.streaming.scored_points import ScoredPoints
from pytest_tadeval.streaming.thresholds import Rule, check_level
from pytest_tadeval.validation import whole_number


@dataclass(frozen=True)
class Conformal(Rule):
    """Scores that exceed at least the share `level` of the last `window` scores.

    >>> Conformal(0.999)
    Traceback (most recent call last):
    pytest_tadeval.errors.InputError: The level 0.999 cannot be reached: ...
    """

    level: float
    window: int | None = 300
    with_warmup: bool = False
    """Whether the calibrator also sees the warm-up's scores."""
    ships = True

    def __post_init__(self) -> None:
        check_level("level", self.level)
        if self.window is not None:
            whole_number("window", self.window, least=1)
            _check_reachable(self.level, (self.window - 1) / self.window, self.window)

    def check(self, run: ScoredPoints) -> None:
        count = _seen_count(run, self.with_warmup)
        _check_reachable(self.level, (count - 1) / count, count)

    @property
    def line(self) -> float:
        return self.level

    def calibrated(self, run: ScoredPoints) -> Floats:
        return _calibrated(run, partial(metrics.conformal, window=self.window), self.with_warmup)

    def alerts(self, run: ScoredPoints) -> list[Bools]:
        return [self.calibrated(run) >= self.level]

    def __str__(self) -> str:
        return f"conformal >= {self.level}, window={self.window}" + _warmup_note(self.with_warmup)


@dataclass(frozen=True)
class GaussianTail(Rule):
    """Points where the mean of the `recent` scores is in the upper tail of the last `window`.

    >>> print(GaussianTail(0.99))
    Gaussian tail >= 0.99, window=8000, recent=10
    """

    level: float
    window: int = 8000
    recent: int = 10
    with_warmup: bool = False
    """Whether the calibrator also sees the warm-up's scores."""
    ships = True

    def __post_init__(self) -> None:
        check_level("level", self.level)
        whole_number("recent", self.recent, least=1)
        whole_number("window", self.window, least=self.recent)
        self._check_reachable(self.window)

    def check(self, run: ScoredPoints) -> None:
        self._check_reachable(_seen_count(run, self.with_warmup))

    @property
    def line(self) -> float:
        return self.level

    def calibrated(self, run: ScoredPoints) -> Floats:
        calibrator = partial(metrics.gaussian_tail, window=self.window, recent=self.recent)
        return _calibrated(run, calibrator, self.with_warmup)

    def alerts(self, run: ScoredPoints) -> list[Bools]:
        return [self.calibrated(run) >= self.level]

    def __str__(self) -> str:
        settings = f"window={self.window}, recent={self.recent}"
        return f"Gaussian tail >= {self.level}, {settings}" + _warmup_note(self.with_warmup)

    def _check_reachable(self, count: int) -> None:
        # The mean of r of m numbers is at most sqrt((m - r) / r) deviations from theirs.
        z = math.sqrt(max(count - self.recent, 0) / self.recent)
        _check_reachable(self.level, (1 + math.erf(z / math.sqrt(2))) / 2, count)


def calibrate_all(scores: Floats, calibrator: Callable[[Floats], Floats]) -> Floats:
    """Calibrate a whole stream. A warm-up point without a score is passed over, and gets 0."""
    known = ~np.isnan(scores)
    calibrated = np.zeros(len(scores))
    calibrated[known] = calibrator(scores[known])
    return calibrated


def _calibrated(
    run: ScoredPoints, calibrator: Callable[[Floats], Floats], with_warmup: bool
) -> Floats:
    return calibrate_all(_seen(run, with_warmup), calibrator)[run.counted]


def _seen(run: ScoredPoints, with_warmup: bool) -> Floats:
    """The scores that a calibrator gets. Like the detector, it also sees the excluded rows."""
    scores = run.scored.scores.copy()
    scores[: 0 if with_warmup else run.points.warmup] = np.nan
    return scores


def _seen_count(run: ScoredPoints, with_warmup: bool) -> int:
    return int(np.count_nonzero(~np.isnan(_seen(run, with_warmup))))


def _warmup_note(with_warmup: bool) -> str:
    return ", with the warm-up" if with_warmup else ""


def _check_reachable(level: float, highest: float, count: int) -> None:
    if level > highest:
        raise InputError(
            f"The level {level} cannot be reached: among {count} scores the calibrator gives at "
            f"most {highest:.6g}. Lower the level, or give it a longer window or more points."
        )
