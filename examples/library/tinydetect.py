"""A small detector library with river's interface: score a point, then learn it."""

import math
import random
from collections import deque

Point = dict[int, float]


class RollingZScore:
    """How many deviations a point lies from an exponentially weighted mean."""

    def __init__(self, memory: int = 300) -> None:
        self.memory = memory
        self.seen = 0
        self.mean: Point = {}
        self.variance: Point = {}

    def score_one(self, x: Point) -> float:
        if self.seen < 2:
            return 0.0
        return max(abs(x[i] - self.mean[i]) / math.sqrt(self.variance[i] + 1e-12) for i in x)

    def learn_one(self, x: Point) -> None:
        self.seen += 1
        rate = 1 / min(self.seen, self.memory)
        for i, value in x.items():
            error = value - self.mean.get(i, 0.0)
            self.mean[i] = self.mean.get(i, 0.0) + rate * error
            self.variance[i] = (1 - rate) * (self.variance.get(i, 0.0) + rate * error**2)


class SampledNeighbours:
    """The distance from the last few points to the nearest in a random sample of the past."""

    def __init__(self, length: int = 6, samples: int = 40, seed: int | None = None) -> None:
        self.length = length
        self.samples = samples
        self.seed = seed
        self.random = random.Random(seed)
        self.recent: deque[Point] = deque(maxlen=length - 1)
        self.reservoir: list[list[float]] = []
        self.seen = 0

    def _window(self, x: Point) -> list[float]:
        return [point[key] for point in (*self.recent, x) for key in sorted(point)]

    def score_one(self, x: Point) -> float:
        window = self._window(x)
        return min((math.dist(window, past) for past in self.reservoir), default=0.0)

    def learn_one(self, x: Point) -> None:
        if len(self.recent) == self.length - 1:
            self.seen += 1
            if len(self.reservoir) < self.samples:
                self.reservoir.append(self._window(x))
            elif (place := int(self.random.random() * self.seen)) < self.samples:
                self.reservoir[place] = self._window(x)
        self.recent.append(x)
