"""Write the plant's files: `python generate.py`. The readings and the incidents are made up."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 720  # Five days, read every ten minutes.


def readings(random: np.random.RandomState, start: str) -> pd.DataFrame:
    """A healthy pump. Its load follows the day, and all three sensors follow the load."""
    load = np.sin(np.arange(ROWS) * 2 * np.pi / 144) + random.normal(0, 0.1, ROWS)
    return pd.DataFrame(
        {
            "temperature": 70 + 4 * load + random.normal(0, 0.5, ROWS),
            "pressure": 5 + 0.6 * load + random.normal(0, 0.08, ROWS),
            "flow": 120 + 15 * load + random.normal(0, 2, ROWS),
        },
        index=pd.date_range(start, periods=ROWS, freq="10min", name="time"),
    )


def generate(folder: Path, pumps: int = 3) -> None:
    random = np.random.RandomState(0)
    (folder / "data").mkdir(exist_ok=True)
    readings(random, "2024-02-01").round(2).to_csv(folder / "clean.csv", lineterminator="\n")
    incidents, maintenance = [], []
    for number in range(1, pumps + 1):
        name, pump = f"pump-{number}", readings(random, "2024-03-01")
        overheats, leaks, stops = random.randint(0, 150, 3) + np.array([40, 280, 520])
        pump.iloc[overheats : overheats + 24, 0] += np.linspace(1, 12, 24)
        pump.iloc[leaks : leaks + 18, 1] -= np.linspace(0.2, 1.5, 18)
        pump.iloc[stops : stops + 12, 1:] = 0
        incidents += [
            (name, pump.index[overheats], pump.index[overheats + 23], "overheating"),
            (name, pump.index[leaks], pump.index[leaks + 17], "leak"),
        ]
        maintenance.append((name, pump.index[stops], pump.index[stops + 11]))
        pump.round(2).to_csv(folder / "data" / f"{name}.csv", lineterminator="\n")
    log = pd.DataFrame(incidents, columns=["pump", "start", "end", "cause"])
    log.insert(0, "ticket", [f"INC-{41 + number}" for number in range(len(log))])
    log.to_csv(folder / "incidents.csv", index=False, lineterminator="\n")
    periods = pd.DataFrame(maintenance, columns=["pump", "start", "end"])
    periods.to_csv(folder / "maintenance.csv", index=False, lineterminator="\n")

    # Nobody has looked at the spare pump's readings, though it has overheated and leaked too.
    spare = readings(random, "2024-03-01")
    spare.iloc[150:174, 0] += np.linspace(1, 12, 24)
    spare.iloc[500:518, 1] -= np.linspace(0.2, 1.5, 18)
    spare.round(2).to_csv(folder / "spare-pump.csv", lineterminator="\n")


if __name__ == "__main__":
    generate(Path(__file__).parent)
