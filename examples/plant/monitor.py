"""The plant's own detector. It knows nothing of the plugin."""

import numpy as np

THRESHOLD = 3.5


class PumpMonitor:
    """Predicts temperature and pressure from the flow, and scores the larger error in sigmas."""

    def __init__(self, sample=0.8, seed=None):
        self.sample = sample
        self.seed = seed

    def fit(self, frame):
        rows = frame.sample(frac=self.sample, random_state=self.seed)
        self.lines = {
            sensor: np.polyfit(rows["flow"], rows[sensor], 1)
            for sensor in ("temperature", "pressure")
        }
        self.sigmas = self._errors(rows).std()
        return self

    def predict(self, frame):
        return (self._errors(frame) / self.sigmas).abs().max(axis=1)

    def _errors(self, frame):
        expected = {sensor: np.polyval(line, frame["flow"]) for sensor, line in self.lines.items()}
        return frame[list(expected)] - np.column_stack(list(expected.values()))
