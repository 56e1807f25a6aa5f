"""Alert rules that judge each score by the ones before it."""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from pytest_tadeval import metrics
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.streaming.counted import Counted
from pytest_tadeval.streaming.thresholds import Rule, check_level
from pytest_tadeval.validation import whole_number


class Calibrated(Rule, frozen=True):
    """A rule that maps the scores to [0, 1], and alerts from a level on."""

    level: float
    with_warmup = False  # It is the last field of each subclass.
    ships = True

    @abstractmethod
    def _calibrate(self, scores: Floats) -> Floats: ...

    @abstractmethod
    def _highest(self, count: int) -> float:
        """Return the most that any of so many scores can be mapped to."""

    def check(self, run: Counted) -> None:
        count = int(np.count_nonzero(~np.isnan(self._seen(run))))
        self._check_reachable(count, f" on {run.points.dataset.name}")

    def calibrated(self, run: Counted) -> Floats:
        return calibrate_all(self._seen(run), self._calibrate)[run.counted]

    def alerts(self, run: Counted) -> list[Bools]:
        return [self.calibrated(run) >= self.level]

    def _seen(self, run: Counted) -> Floats:
        """Return the scores to calibrate. Like the detector, the rule also sees excluded rows."""
        scores = run.scored.scores.copy()
        scores[: 0 if self.with_warmup else run.points.warmup] = np.nan
        return scores

    def _check_reachable(self, count: int, place: str = "") -> None:
        if self.level > (highest := self._highest(count)):
            raise InputError(
                f"The level {self.level} cannot be reached{place}: among {count} scores the "
                f"calibrator gives at most {highest:.6g}. Lower the level, or give it a longer "
                "window or more points."
            )


class Conformal(Calibrated, frozen=True):
    """Alert where a score exceeds most of the latest scores.

    Args:
        level: The share of the latest scores that it must exceed, such as 0.99.
        window: How many scores are the latest ones. None stands for all earlier scores.
        with_warmup: Whether the warm-up's scores are among them.

    >>> Conformal(0.999)
    Traceback (most recent call last):
    pytest_tadeval.errors.InputError: The level 0.999 cannot be reached: ...
    """

    window: int | None = 300
    with_warmup: bool = False

    def __post_init__(self) -> None:
        check_level("level", self.level)
        if self.window is not None:
            self._check_reachable(whole_number("window", self.window, least=1))

    def _calibrate(self, scores: Floats) -> Floats:
        return metrics.conformal(scores, window=self.window)

    def _highest(self, count: int) -> float:
        return (count - 1) / count

    def __str__(self) -> str:
        warmup = ", with the warm-up" if self.with_warmup else ""
        return f"conformal >= {self.level}, window={self.window}{warmup}"


class GaussianTail(Calibrated, frozen=True):
    """Alert where the mean of the last few scores is in the upper tail of a normal distribution.

    Args:
        level: The quantile of the distribution that the mean must reach, such as 0.99.
        window: How many of the latest scores the distribution is fitted to.
        recent: How many of the latest scores the mean is taken of.
        with_warmup: Whether the warm-up's scores are among them.

    >>> print(GaussianTail(0.99))
    Gaussian tail >= 0.99, window=8000, recent=10
    """

    window: int = 8000
    recent: int = 10
    with_warmup: bool = False

    def __post_init__(self) -> None:
        check_level("level", self.level)
        whole_number("recent", self.recent, least=1)
        self._check_reachable(whole_number("window", self.window, least=self.recent))

    def _calibrate(self, scores: Floats) -> Floats:
        return metrics.gaussian_tail(scores, window=self.window, recent=self.recent)

    def _highest(self, count: int) -> float:
        # The mean of r of m numbers is at most sqrt((m - r) / r) deviations from the mean of all.
        z = math.sqrt(max(count - self.recent, 0) / self.recent)
        return (1 + math.erf(z / math.sqrt(2))) / 2

    def __str__(self) -> str:
        warmup = ", with the warm-up" if self.with_warmup else ""
        return f"Gaussian tail >= {self.level}, window={self.window}, recent={self.recent}{warmup}"


def calibrate_all(scores: Floats, calibrator: Callable[[Floats], Floats]) -> Floats:
    """Calibrate a whole stream. A warm-up point without a score is passed over, and gets 0."""
    known = ~np.isnan(scores)
    calibrated = np.zeros(len(scores))
    calibrated[known] = calibrator(scores[known])
    return calibrated
