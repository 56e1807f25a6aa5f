"""Loading data, beside the same work written by hand: python -m tests.benchmarks.datasets

The NAB and UCR rows need TADEVAL_MIRROR to be a folder.
"""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from pytest_tadeval.datasets import Dataset, dataset_names
from pytest_tadeval.datasets.catalog.benchmarks import nab, ucr
from tests.benchmarks.timing import fastest, peak_bytes


def compare(work, ours, by_hand, target):
    seconds, reference = fastest(ours), fastest(by_hand)
    return work, f"{seconds * 1e3:.0f} ms", f"{reference * 1e3:.0f} ms", seconds / reference, target


def nab_by_hand(mirror):
    for key, windows in json.loads((mirror / nab.WINDOWS.path).read_text()).items():
        frame = pd.read_csv(mirror / "nab/data" / key, parse_dates=["timestamp"])
        labels = np.zeros(len(frame), dtype=bool)
        for first, last in windows:
            labels |= frame["timestamp"].between(first, last).to_numpy()


def collections(mirror):
    """Ours also verifies each file's checksum."""
    yield compare(
        "NAB, 58 series, against pandas",
        lambda: [load() for load in nab.COLLECTION.loaders.values()],
        lambda: nab_by_hand(mirror),
        "under 1",
    )
    keys = [name.removeprefix("ucr/") for name in dataset_names("ucr")]
    yield compare(
        "UCR, 84 series, against np.loadtxt",
        lambda: [ucr.COLLECTION.loaders[key]() for key in keys],
        lambda: [np.loadtxt(mirror / "ucr" / ucr.FILES[key]) for key in keys],
        "about 1",
    )


def table(rows, features, *, times=False):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, features)).round(6)).add_prefix("sensor_")
    extra = {"timestamp": pd.date_range("2024-01-01", periods=rows, freq="s")} if times else {}
    return frame.assign(**extra, label=(random.random(rows) < 0.01).astype(int))


def files(folder):
    path = folder / "table.csv"
    german = {"sep": ";", "decimal": ","}
    dotted = {"date_format": "%d.%m.%Y %H:%M:%S"}
    for work, frame, options in [
        ("CSV, 200 × 3", table(200, 3), {}),
        ("CSV, 2,000 × 1,000", table(2_000, 1_000), {}),
        ("CSV, 2 million × 1", table(2_000_000, 1), {}),
        ("CSV, 500,000 × 3, ISO times", table(500_000, 3, times=True), {}),
        ("CSV, 200,000 × 3, German style", table(200_000, 3, times=True), german | dotted),
    ]:
        frame.to_csv(path, index=False, **options)
        options = options | {"parse_dates": ["timestamp"] if "timestamp" in frame else None}
        yield compare(
            f"{work}, against read_csv",
            lambda: Dataset.from_file(path),
            lambda options=options: pd.read_csv(path, **options),
            "",
        )
    path = folder / "table.parquet"
    for rows, features in [(10_000, 1_000), (5_000_000, 1)]:
        table(rows, features, times=True).to_parquet(path)
        yield compare(
            f"Parquet, {rows:,} × {features:,}, against read_parquet",
            lambda: Dataset.from_file(path),
            lambda: pd.read_parquet(path),
            "",
        )


def events():
    """The whole call counts: it also checks and copies the frame."""
    frame = table(5_000_000, 1, times=True).drop(columns="label")
    random = np.random.default_rng(0)
    starts = frame["timestamp"].iloc[random.choice(len(frame), 10_000)]
    incidents = pd.DataFrame({"start": starts, "end": starts + pd.Timedelta("2min")})
    shuffled = random.permutation(frame["timestamp"].to_numpy().view(np.int64))
    yield compare(
        "events=, 10,000 on 5 million rows, against one sort of as many integers",
        lambda: Dataset.from_frame(frame, events=incidents),
        lambda: np.sort(shuffled),
        "under 3",
    )


def many(folder):
    def by_hand(path):
        return pd.read_csv(path, parse_dates=["timestamp"])

    for hosts, rows in [(100, 10_000), (1_000, 300)]:
        one = table(rows, 3, times=True)
        long = pd.concat([one.assign(host=f"web{number}") for number in range(hosts)])
        path = folder / "long.csv"
        long.sort_values("timestamp", kind="stable").to_csv(path, index=False)
        yield compare(
            f"many(by=), {hosts:,} series of {rows:,} × 3, against read_csv and groupby",
            lambda path=path: Dataset.many(path, by="host"),
            lambda path=path: list(by_hand(path).groupby("host")),
            "under 2",
        )
    for rows, features in [(20_000, 8), (2_000, 3)]:
        (plants := folder / f"plants{rows}").mkdir()
        text = table(rows, features, times=True).to_csv(index=False)
        for number in range(40):
            (plants / f"plant{number}.csv").write_text(text)
        yield compare(
            f"many, 40 files of {rows:,} × {features}, against read_csv",
            lambda plants=plants: Dataset.many(plants),
            lambda plants=plants: [by_hand(path) for path in plants.iterdir()],
            "under 2",
        )


def copies():
    values, labels = np.random.default_rng(0).normal(size=5_000_000), np.zeros(5_000_000, bool)
    peak = peak_bytes(lambda: Dataset("long", values, labels).fingerprint)
    size = values.nbytes + labels.nbytes
    work = "Memory of a 5-million-point Dataset, against its arrays"
    return work, f"{peak / 1e6:.0f} MB", f"{size / 1e6:.0f} MB", peak / size, "under 2: one copy"


def main():
    mirror = os.environ.get("TADEVAL_MIRROR")
    rows = list(collections(Path(mirror))) if mirror and Path(mirror).is_dir() else []
    with tempfile.TemporaryDirectory() as folder:
        rows += [*files(Path(folder)), *many(Path(folder)), *events()]
    rows.append(copies())
    print(tabulate(rows, ["Work", "Ours", "Reference", "Ratio", "Target"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
