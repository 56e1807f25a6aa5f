"""A small detector library with river's interface: score a point, then learn it."""

import math
import random
from collections import deque


class RollingZScore:
    """How many deviations a point lies from an exponentially weighted mean."""

    def __init__(self, memory=300):
        self.memory = memory
        self.seen = 0
        self.mean = {}
        self.variance = {}

    def score_one(self, x):
        if self.seen < 2:
            return 0.0
        return max(abs(x[i] - self.mean[i]) / math.sqrt(self.variance[i] + 1e-12) for i in x)

    def learn_one(self, x):
        self.seen += 1
        rate = 1 / min(self.seen, self.memory)
        for i, value in x.items():
            error = value - self.mean.get(i, 0.0)
            self.mean[i] = self.mean.get(i, 0.0) + rate * error
            self.variance[i] = (1 - rate) * (self.variance.get(i, 0.0) + rate * error**2)


class SampledNeighbours:
    """The distance from the last few points to the nearest in a random sample of the past."""

    def __init__(self, length=6, samples=40, seed=None):
        self.length = length
        self.samples = samples
        self.seed = seed
        self.random = random.Random(seed)
        self.recent = deque(maxlen=length - 1)
        self.reservoir = []
        self.seen = 0

    def _window(self, x):
        return [point[key] for point in (*self.recent, x) for key in sorted(point)]

    def score_one(self, x):
        window = self._window(x)
        return min((math.dist(window, past) for past in self.reservoir), default=0.0)

    def learn_one(self, x):
        if len(self.recent) == self.length - 1:
            self.seen += 1
            if len(self.reservoir) < self.samples:
                self.reservoir.append(self._window(x))
            elif (place := int(self.random.random() * self.seen)) < self.samples:
                self.reservoir[place] = self._window(x)
        self.recent.append(x)
