"""Runs whose right answers are known, and the table of their checks."""

import base64
import json
import zlib

import numpy as np
from msgspec.structs import replace

from pytest_tadeval import Run
from pytest_tadeval.reports.html.drawings import plots
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.verdict.check import check
from pytest_tadeval.verdict.conditions.recorded import with_own_alerts_as_labels
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.verdict.update.recording import record

EVENTS = (slice(200, 220), slice(500, 530), slice(800, 810))
HOURS = np.datetime64("2020-01-01T00") + np.arange(1000)
PLANTS = "test_plants (plants from east to west)"
SETTINGS = CheckSettings(seeds=8)


def series(name="pump", *, missed=None, **options):
    """A run that finds three events, or all but one."""
    labels, scores = np.zeros(1000, dtype=bool), np.random.RandomState(0).rand(1000)
    for number, event in enumerate(EVENTS):
        labels[event] = True
        scores[event] += -1 if number == missed else 1
    return Run.from_scores(labels, scores, name=name, **options)


def recorded(subject, metrics=None, settings=SETTINGS):
    measured = Measurement.of(with_own_alerts_as_labels(subject), metrics)
    return record(measured, settings)[0]


def checked(subject, before=None, metrics=None, settings=SETTINGS):
    """The result and the drawings of a subject, against the baseline of what it was before."""
    stored = before and recorded(before, metrics)
    if settings.cost:
        stored = replace(stored, cost=check(before, None, settings).cost.to_store(before))
    done = check(subject, stored, settings, metrics)
    return done.result, plots(done.result, *done.compared, values=True)


def table_of(errors=(), **tests):
    """A table with a test for each pair of a subject and what it was before."""
    results, drawn = zip(*(checked(*pair) for pair in tests.values()), strict=True)
    named = [replace(result, test=test) for test, result in zip(tests, results, strict=True)]
    return ScoreTable(named, drawn, errors)


def opened(drawing):
    return json.loads(zlib.decompress(base64.b64decode(drawing["packed"])))


def unpacked(subject, before=None):
    """The figures and tables of each dataset."""
    return {each["dataset"]: opened(each) for each in json.loads(checked(subject, before)[1])}
