"""Says what an edit does to a detector, with plain loops that use nothing of pytest-tadeval.

An edit is *harmful* if one of these holds on the rows after the warm-up. The limits are what a
maintainer would call clearly worse, and were fixed before any verdict was seen.

- The scores rank worse: AUROC falls by 0.02, or average precision by 0.05.
- Fewer incidents have an alert. On a table, 5% of the outliers lose theirs.
- The normal rows with an alert rise by a quarter, and by at least 5.
- The incidents that are still found have their first alert 1 row later on average.

The last three harm the *alerts*, and apply to detectors that have a decision or a threshold. A gain
in one respect does not excuse harm in another. A random detector runs 20 seeds that no check uses.
Its mean loss must reach the limit, and also 3 standard errors.

An edit *changes nothing* if every score and every alert is equal to the last bit, for every seed.
It *crashes* if it raises or if its output is not one finite number for each row. It *hangs* if a
run takes 2 CPU seconds, which is over 20 times what any unedited detector needs. All other edits
are *unclear*: they change the output without clear harm, so neither colour is wrong for them.
"""

import contextlib
import hashlib
import io
import json
import random
import sys
import types
import warnings
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from tests.benchmarks.mutants.bound import cpu_limit
from tests.benchmarks.mutants.edits import edits_of

HARMFUL, SAME, UNCLEAR, CRASHES, HANGS = "harmful", "no change", "unclear", "crashes", "hangs"
SEEDS = range(1000, 1020)
FILE_NAME = "<detector>"


@dataclass(frozen=True)
class Effect:
    """What an edit does. `harms` has a description under the name of each kind of harm."""

    kind: str
    harms: dict

    @property
    def harms_alerts(self):
        return bool(self.harms.keys() - {"auroc", "average precision"})


class Oracle:
    """Judges the edits of one case. With a `cache` folder, it judges each of them only once."""

    def __init__(self, case, cache=None):
        self.case, self.data = case, case.data()
        self.labels = self.data.y[self.data.warmup :]
        self.seeds = SEEDS if case.is_random else SEEDS[:1]
        edges = np.flatnonzero(np.diff(self.labels, prepend=False, append=False))
        self.incidents = edges.reshape(-1, 2)
        with _quietly():
            build = _load(case.code())
            self.healthy = [self._run(build, seed) for seed in self.seeds]
            self.edits = edits_of(case.source, self._executed_lines(build))
        self.before = [self._measure(*output) for output in self.healthy]
        self._file = cache and cache / f"{self._key()}.json"
        self._known = json.loads(self._file.read_bytes()) if cache and self._file.exists() else {}

    def effect(self, edit):
        key = f"{edit.line} {edit.after}"
        if key not in self._known:
            self._known[key] = vars(self._judge(edit))
        return Effect(**self._known[key])

    def save(self):
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.write_text(json.dumps(self._known), encoding="utf-8")

    def _key(self):
        libraries = ("numpy", "scipy", "scikit-learn", "river", "pysad", "pyod")
        facts = (self.case.code(), self.case.calls, self.case.threshold, sys.version)
        digest = hashlib.sha256(repr((facts, [version(name) for name in libraries])).encode())
        digest.update(Path(__file__).read_bytes())
        for array in (self.data.X, self.data.y, self.data.train):
            digest.update(array.tobytes())
        return digest.hexdigest()[:24]

    def _executed_lines(self, build):
        lines = set()

        def trace(frame, event, _):
            if frame.f_code.co_filename != FILE_NAME:
                return None
            lines.add(frame.f_lineno)
            return trace

        earlier = sys.gettrace()
        sys.settrace(trace)
        try:
            self._run(build, self.seeds[0])
        finally:
            sys.settrace(earlier)
        return lines

    def _judge(self, edit):
        outputs = []
        try:
            with _quietly():
                build = _load(self.case.code(edit))
                for seed in self.seeds:
                    with cpu_limit(2):
                        outputs.append(self._run(build, seed))
        except TimeoutError:
            return Effect(HANGS, {})
        except Exception:
            return Effect(CRASHES, {})
        expected = [it is None for it in self.healthy[0]]
        if any([it is None for it in output] != expected for output in outputs):
            return Effect(CRASHES, {})  # The scores or the alerts are gone altogether.
        pairs = zip(self.healthy, outputs, strict=True)
        if all(all(map(np.array_equal, old, new)) for old, new in pairs):
            return Effect(SAME, {})
        harms = self._harms([self._measure(*output) for output in outputs])
        return Effect(HARMFUL if harms else UNCLEAR, harms)

    def _run(self, build, seed):
        """The scores and the alerts of the rows after the warm-up. Either may be None."""
        random.seed(seed)
        np.random.seed(seed)
        detector = build(self.data.train.copy(), seed)
        loop = _batch if self.case.calls in ("arrays", "rule") else _stream
        scores, alerts = loop(detector, self.case.calls, self.data)
        if self.case.threshold is not None:
            alerts = np.asarray(scores) >= self.case.threshold
        return self._checked(scores), self._checked(alerts)

    def _checked(self, output):
        if output is None:
            return None
        values = np.asarray(output, dtype=float).ravel()
        if values.shape != self.labels.shape or not np.isfinite(values).all():
            raise ValueError("The output is not one finite number for each row.")
        return values

    def _measure(self, scores, alerts):
        values = {}
        if scores is not None:
            values["auroc"] = roc_auc_score(self.labels, scores)
            values["average precision"] = average_precision_score(self.labels, scores)
        if alerts is not None:
            alerts = alerts != 0
            values["false alerts"] = np.sum(alerts & ~self.labels)
            values["found"] = np.sum(alerts & self.labels)
            if self.data.ordered:
                inside = [alerts[start:stop] for start, stop in self.incidents]
                values["delay"] = np.array([it.argmax() if it.any() else np.nan for it in inside])
                values["found"] = sum(it.any() for it in inside)
        return values

    def _harms(self, after):
        harms = {}
        for name in self.before[0]:
            old = np.array([values[name] for values in self.before], dtype=float)
            new = np.array([values[name] for values in after], dtype=float)
            if name == "delay":
                both = ~np.isnan(old + new)
                found = np.maximum(both.sum(axis=1), 1)
                old, new = (np.where(both, it, 0).sum(axis=1) / found for it in (old, new))
            limit = {
                "auroc": 0.02,
                "average precision": 0.05,
                "found": 1 if self.data.ordered else 0.05 * self.labels.sum(),
                "false alerts": max(5, old.mean() / 4),
                "delay": 1,
            }[name]
            losses = new - old if name in ("false alerts", "delay") else old - new
            error = losses.std(ddof=1) / np.sqrt(len(losses)) if len(losses) > 1 else 0
            if losses.mean() >= max(limit, 3 * error):
                harms[name] = f"{name} {old.mean():.3g} -> {new.mean():.3g}"
        return harms


def _load(code):
    module = types.ModuleType("detector")
    exec(compile(code, FILE_NAME, "exec"), vars(module))
    return module.build


def _batch(detector, calls, data):
    X = data.X.copy()
    if data.ordered and calls != "rule":
        detector.fit(X[: data.warmup])
        X = X[data.warmup :]
    first = data.warmup if calls == "rule" else 0
    score = getattr(detector, "decision_function", None) or getattr(detector, "score", None)
    return (
        score(X)[first:] if score else None,
        detector.predict(X)[first:] if hasattr(detector, "predict") else None,
    )


def _stream(detector, calls, data):
    scores, alerts = [], []
    if calls == "rows":
        scores = [detector.fit_score_partial(row) for row in data.X.copy()]
    else:
        for row in data.X.tolist():
            point = ({}, row[0]) if calls == "values" else (dict(enumerate(row)),)
            scores.append(detector.score_one(*point))
            if hasattr(detector, "classify"):
                alerts.append(detector.classify(scores[-1]))
            detector.learn_one(*point)
    scores, alerts = scores[data.warmup :], alerts[data.warmup :]
    if all(isinstance(score, bool) for score in scores):
        return None, scores
    return scores, alerts or None


@contextlib.contextmanager
def _quietly():
    """Hides what edited code prints or warns of, and restores the global generators after it."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
