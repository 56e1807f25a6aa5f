"""The plant's own detector. It knows nothing of the plugin."""

from typing import Self

import numpy as np
import pandas as pd

THRESHOLD = 3.5


class PumpMonitor:
    """Predicts temperature and pressure from the flow, and scores the larger error in sigmas."""

    def __init__(self, sample: float = 0.8, seed: int | None = None) -> None:
        self.sample = sample
        self.seed = seed

    def fit(self, frame: pd.DataFrame) -> Self:
        rows = frame.sample(frac=self.sample, random_state=self.seed)
        self.lines = {
            sensor: np.polyfit(rows["flow"], rows[sensor], 1)
            for sensor in ("temperature", "pressure")
        }
        self.sigmas = self._errors(rows).std()
        return self

    def predict(self, frame: pd.DataFrame) -> pd.Series:
        return (self._errors(frame) / self.sigmas).abs().max(axis=1)

    def _errors(self, frame: pd.DataFrame) -> pd.DataFrame:
        expected = {sensor: np.polyval(line, frame["flow"]) for sensor, line in self.lines.items()}
        return frame[list(expected)] - np.column_stack(list(expected.values()))
