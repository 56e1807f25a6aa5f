"""Reference cases, and strategies that draw small series."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

REFERENCE = Path(__file__).parents[1] / "reference"


def reference(name):
    return json.loads((REFERENCE / f"{name}.json").read_text(encoding="utf-8"))


def each_case(name):
    return pytest.mark.parametrize("case", reference(name)["cases"], ids=lambda case: case["id"])


def flags(events, n):
    vector = np.zeros(n, dtype=np.int64)
    for start, stop in events:
        vector[start:stop] = 1
    return vector


def labels_and_alerts(case):
    return flags(case["labels"], case["n"]), flags(case["predictions"], case["n"])


def close(expected, tolerance=1e-9):
    """Matches a number or a list, in which None is NaN and "inf" is infinity."""
    expected = np.array(expected, dtype=float).tolist()
    return pytest.approx(expected, abs=tolerance, rel=tolerance, nan_ok=True)


def pair(result):
    return np.array([result.precision, result.recall])


@st.composite
def binary(draw, n):
    """Runs of all lengths, at any density."""
    edges = draw(st.lists(st.integers(0, n - 1), max_size=n, unique=True))
    return np.cumsum(flags([(edge, edge + 1) for edge in edges], n)) % 2


@st.composite
def labelled(draw, longest=40):
    """Labels with an anomaly and a normal point."""
    n = draw(st.integers(2, longest))
    labels = draw(binary(n))
    if labels.min() == labels.max():
        labels[draw(st.integers(0, n - 1))] ^= 1
    return labels


@st.composite
def with_alerts(draw):
    labels = draw(labelled())
    return labels, draw(binary(len(labels)))


@st.composite
def scores_for(draw, n):
    """Tied, distinct, sorted or infinite scores."""
    tied = st.sampled_from([-np.inf, -1.0, -0.0, 0.0, 0.5, np.inf])
    kinds = st.lists(tied, min_size=n, max_size=n) | st.permutations(range(n))
    return np.array(draw(kinds), dtype=float)


@st.composite
def with_scores(draw):
    labels = draw(labelled())
    return labels, draw(scores_for(len(labels)))


def edges_for(n):
    """The edges of n points with irregular whole steps."""
    return st.lists(st.integers(1, 9), min_size=n + 1, max_size=n + 1).map(np.cumsum)
