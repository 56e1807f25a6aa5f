"""The fingerprint moves with whatever changes a result, and with nothing else."""

import numpy as np
import pytest

from pytest_tadeval.datasets import Dataset
from tests.datasets.plant import INCIDENTS, LABELS, TIMES, N, pump, save

STEPS = np.arange(5000)
NORMAL = np.random.RandomState(0).normal(size=(40_000, 3))


@pytest.mark.parametrize("size", [1e-6, 1, 1e9])
@pytest.mark.parametrize("towards", [-2, 2])
def test_a_last_bit_before_a_cancellation_does_not_move_it(size, towards):
    for wave in (np.sin(STEPS * np.pi / 50), np.sin(STEPS / 7)):
        one, other = (size * (1 + w) for w in (wave, np.nextafter(wave, towards)))
        assert Dataset("a", one, STEPS == 9).matches(Dataset("a", other, STEPS == 9).fingerprint)


def test_small_values_count_beside_a_large_column_or_an_outlier():
    values = np.c_[NORMAL[:, 0] * 1e9, NORMAL[:, 1] * 1e-9]
    values[0, 1] = 1e30
    before = Dataset("a", values, NORMAL[:, 0] > 2).fingerprint
    values[7, 1] *= 1.001
    assert not Dataset("a", values, NORMAL[:, 0] > 2).matches(before)


@pytest.mark.parametrize(
    ("values", "labels", "stored"),
    [
        (1 + np.sin(STEPS * np.pi / 50 + 1e-4), STEPS % 100 == 0, "4e4bca97c91d"),
        (NORMAL, NORMAL[:, 0] > 2, "73a4e9c493df"),
        (NORMAL.round(6), NORMAL[:, 0] > 2, "e635f761305e"),
    ],
)
def test_the_fingerprints_in_baselines_of_format_1_match(values, labels, stored):
    assert Dataset("a", values, labels, timestamps=np.arange(len(labels))).matches(stored)
    assert not Dataset("a", values, ~labels).matches(stored)
    assert not Dataset("a", values, labels, excluded=labels).matches(stored)


def test_text_times_and_exclusions_move_it():
    def fingerprint(extra, **options):
        frame = pump(extra=extra)
        options |= {"timestamp": "time", "features": ["flow", "extra"]}
        return Dataset.from_frame(frame, label=LABELS, **options).fingerprint

    modes = ["idle", "run"] * 30
    found = [
        *map(fingerprint, [modes, modes[::-1], ["idle", "off"] * 30, [*modes[:-1], None]]),
        *map(fingerprint, [[0, 1] * 30, TIMES, TIMES + np.timedelta64(1, "s")]),
        fingerprint(modes, exclude=INCIDENTS),
        fingerprint(modes, exclude=INCIDENTS[:1]),
    ]
    assert len(set(found)) == len(found)


def test_every_nan_is_the_same_gap():
    assert Dataset("a", [np.nan, 1], [0, 1]).matches(Dataset("a", [-np.nan, 1], [0, 1]).fingerprint)


def test_the_timed_fingerprint_follows_the_steps_in_seconds():
    def dataset(times):
        return Dataset("a", np.ones(N), LABELS, timestamps=times)

    stored = dataset(TIMES).timed_fingerprint
    unix = 1_700_000_000 + 60 * np.arange(N, dtype=np.int64)
    for same in (TIMES + np.timedelta64(9, "D"), unix, unix * 1000, unix / 1):
        assert dataset(same).matches(stored)
    for other in (np.arange(N), unix + (np.arange(N) > 30), None):
        assert not dataset(other).matches(stored)


def test_months_have_their_steps_in_days():
    months = np.arange(N).astype("datetime64[M]")
    one, other = (
        Dataset("a", LABELS, LABELS, timestamps=t) for t in (months, months.astype("M8[s]"))
    )
    assert one.matches(other.timed_fingerprint)


@pytest.mark.parametrize("name", ["pump.csv", "pump.csv.gz", "pump.parquet"])
def test_another_format_keeps_it(tmp_path, name):
    frame = pump(label=LABELS, mode=["idle", None, "run"] * 20, level=[np.nan, 1 / 3] * 30)
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
        frame.to_parquet(tmp_path / name)
    else:
        save(tmp_path / name, frame)
    features = ["time", "flow", "mode", "level"]
    stored = Dataset.from_frame(frame, features=features).timed_fingerprint
    assert Dataset.from_file(tmp_path / name, features=features).matches(stored)
