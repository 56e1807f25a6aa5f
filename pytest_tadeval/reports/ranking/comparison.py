"""Detectors ranked over the datasets that they share, and which of the differences are real."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_tadeval import streaming
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.reports.ranking import significance
from pytest_tadeval.reports.ranking.diagram import critical_difference
from pytest_tadeval.streaming.suite import input_difference
from pytest_tadeval.wording import count, markdown_code, markdown_text, printable, some, value_text

if TYPE_CHECKING:
    import pandas as pd

# Past this many detectors, only the pairs with the leader are tested, so the cost stays linear.
_MOST_FOR_ALL_PAIRS = 100
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}"}
)


class Leaderboard:
    """Detectors in order of their mean rank. The first is the leader. `compare` makes one."""

    def __init__(
        self,
        metric: str,
        values: Mapping[str, Sequence[float]],
        datasets: Sequence[str],
        *,
        higher_is_better: bool = True,
        alpha: float = 0.05,
        note: str = "",
    ) -> None:
        self.metric, self.datasets, self.alpha, self._note = metric, list(datasets), alpha, note
        names, given = list(values), np.array(list(values.values()), dtype=float).T
        merits = given if higher_is_better else -given
        ranks = np.mean([significance.ranks(-row) for row in merits], axis=0)
        order = np.lexsort((-merits.mean(axis=0), ranks))
        self.detectors = [names[place] for place in order]
        self._values: Floats = given[:, order]
        self._merits: Floats = merits[:, order]
        self._ranks: Floats = ranks[order]
        self._tests = math.comb(len(names), 2)
        self._testable = self._tests * 2 * 0.5 ** len(datasets) < alpha
        """Whether there are enough datasets for any difference to be significant."""

    def __repr__(self) -> str:
        return f"<Leaderboard of {self.title}: best {some(self.best)}>"

    @cached_property
    def friedman(self) -> float | None:
        """The p-value of Friedman's test, which needs three detectors."""
        return significance.friedman(self._values)

    @cached_property
    def best(self) -> list[str]:
        """The detectors that are not significantly worse than the leader."""
        if not self._differ:
            return list(self.detectors)
        gains = self._merits.T - self._merits[:, 0]
        return [
            name
            for name, p, gain in zip(self.detectors, self._against_leader, gains, strict=True)
            if p >= self.alpha or significance.signed_ranks(gain).sum() > 0
        ]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each detector. Wins, ties, losses and the p-value are against the leader."""
        import pandas as pd

        tests = {"p_value": self._against_leader, "best": np.isin(self.detectors, self.best)}
        return pd.DataFrame(
            self._columns() | tests, index=pd.Index(self.detectors, name="detector")
        )

    @property
    def p_values(self) -> pd.DataFrame:
        """For each pair, the p-value of Wilcoxon's signed-rank test after Holm's correction."""
        import pandas as pd

        return pd.DataFrame(self._pairs, index=self.detectors, columns=self.detectors)

    @cached_property
    def values(self) -> dict[str, list[float]]:
        """For each dataset, the values in the order of `detectors`."""
        return dict(zip(self.datasets, self._values.tolist(), strict=True))

    @property
    def title(self) -> str:
        where = (
            self.datasets[0] if len(self.datasets) == 1 else count(len(self.datasets), "dataset")
        )
        return f"{self.metric} on {where}"

    @property
    def headings(self) -> list[str]:
        return ["detector", "mean", "mean rank", "win/tie/loss", "p"][: 4 + self._testable]

    def rows(self) -> Iterator[tuple[list[str], bool]]:
        """Each detector's texts under `headings`, and whether it is among the best."""
        best, rows = set(self.best), zip(self.detectors, *self._columns().values(), strict=True)
        for place, (name, mean, rank, *record) in enumerate(rows):
            versus = ["/".join(map(str, record))]
            versus += [f"{self._against_leader[place]:.2g}"] if self._testable else []
            cells = [name, value_text(self.metric, mean), f"{rank:.2f}"]
            yield cells + [text * bool(place) for text in versus], name in best

    def note(self, mark: str = "Bold") -> str:
        """Explain how to read the table. `mark` is how the view marks the best detectors."""
        reason = "too few datasets for a test"
        if self._testable:
            reason = f"Wilcoxon with Holm's correction at {self.alpha:g}"
            reason += "" if self.friedman is None else f"; Friedman's p = {self.friedman:.2g}"
        return (
            f"{mark}: not significantly worse than the first ({reason}). "
            f"Wins and losses are against the first. {self._note}"
        ).rstrip()

    def to_markdown(self) -> str:
        """The table with the best in bold, under its title and over a note on how to read it."""
        rows = [
            [("**{}**" if best else "{}").format(markdown_code(name)), *cells]
            for (name, *cells), best in self.rows()
        ]
        parts = markdown_code(self.title), self._tabulated(rows, "pipe"), markdown_text(self.note())
        return "\n\n".join(parts) + "\n"

    _repr_markdown_ = to_markdown

    def to_latex(self) -> str:
        """A `tabular` that needs no package, with the best in bold and a caption as a comment."""
        # The braces keep a name that starts with [ or * from being read as an option of \\.
        rows = [
            [(r"\textbf{%s}" if best else "{%s}") % _latex_text(name), *cells]
            for (name, *cells), best in self.rows()
        ]
        caption = _latex_text(f"{self.title}. {self.note()}")
        return f"% {caption}\n{self._tabulated(rows, 'latex_raw')}\n"

    def plot(self) -> Any:
        """A critical-difference diagram, as a plotly figure."""
        apart = (self._pairs < self.alpha) & self._differ
        return critical_difference(self.title, self.detectors, self._ranks, apart, self.best)

    def _tabulated(self, rows: list[list[str]], style: str) -> str:
        from tabulate import tabulate

        sides = ["left", *["right"] * (len(self.headings) - 1)]
        return tabulate(rows, self.headings, style, disable_numparse=True, colalign=sides)

    def _columns(self) -> dict[str, Any]:
        leader = self._merits[:, :1]
        return {
            "mean": self._values.mean(axis=0),
            "mean_rank": self._ranks,
            "wins": (self._merits > leader).sum(axis=0),
            "ties": (self._merits == leader).sum(axis=0),
            "losses": (self._merits < leader).sum(axis=0),
        }

    @property
    def _differ(self) -> bool:
        return self._testable and (self.friedman is None or self.friedman < self.alpha)

    @cached_property
    def _pairs(self) -> Floats:
        columns = self._values.T
        first, second = np.triu_indices(len(columns), 1)
        pairs = np.ones((len(columns), len(columns)))
        pairs[first, second] = pairs[second, first] = self._tested(columns[first] - columns[second])
        return pairs

    @cached_property
    def _against_leader(self) -> Floats:
        if len(self.detectors) <= _MOST_FOR_ALL_PAIRS:
            return np.asarray(self._pairs[0])
        return np.append(1.0, self._tested(self._values.T[1:] - self._values[:, 0]))

    def _tested(self, differences: Floats) -> Floats:
        return significance.holm(significance.wilcoxon(differences), self._tests)


def compare(
    detectors: Mapping[str, streaming.Suite | streaming.Run] | pd.DataFrame,
    metric: str | streaming.Metric = "auroc",
    *,
    alpha: float = 0.05,
) -> Leaderboard:
    """Rank suites on the same datasets, or the columns of a frame with a row for each dataset.

    Args:
        detectors: Suites or runs by the detector's name. They must have the same data and
            protocol, and each may have its own threshold. A DataFrame must have a column for
            each detector and a row for each dataset.
        metric: The metric to rank by. For a DataFrame, it says what the values are, and so
            whether higher is better.
        alpha: The significance level of the tests, after correcting for the number of pairs.

    Returns:
        A leaderboard. Its `best` names the detectors that are not significantly worse than the
        first, and its `table` has the ranks and p-values.

    >>> from pytest_tadeval import Run, Suite
    >>> def suite(scores):
    ...     return Suite.from_runs(Run.from_scores([0, 1], scores, name=it) for it in "abcdef")
    >>> compare({"right": suite([0.1, 0.9]), "wrong": suite([0.9, 0.1])}).best
    ['right']
    """
    import pandas as pd

    wanted = streaming.metric(metric)
    if not 0 < alpha < 1:
        raise InputError(f"alpha is a level between 0 and 1, such as 0.05, not {alpha!r}.")
    frame = _measured(detectors, wanted) if isinstance(detectors, Mapping) else detectors
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            "compare takes a dict of suites by name, or a pandas DataFrame with a column for each "
            f"detector, not {type(frame).__name__}."
        )
    names = [str(name) for name in frame.columns]
    if len(set(names)) < max(len(names), 2):
        raise InputError(f"compare needs two or more detectors with distinct names, not {names}.")
    if text := [str(name) for name, kind in frame.dtypes.items() if kind.kind not in "fiu"]:
        raise InputError(
            f"Each column must hold a detector's values, and {some(text)} holds no numbers. "
            "The datasets' names go in the index: see DataFrame.set_index."
        )
    values, datasets = frame.to_numpy(float, na_value=np.nan), np.array(list(map(str, frame.index)))
    if not (whole := np.isfinite(values).all(axis=1)).any():
        raise InputError(
            f"On no dataset does every detector have a value of {wanted.name}. "
            f"The one with the fewest values is {frame.count().idxmin()}."
        )
    left_out = datasets[~whole].tolist()
    return Leaderboard(
        wanted.name,
        dict(zip(names, values[whole].T.tolist(), strict=True)),
        datasets[whole].tolist(),
        higher_is_better=wanted.higher_is_better,
        alpha=alpha,
        note=f"Left out for lack of a value: {some(left_out)}." if left_out else "",
    )


def _latex_text(text: str) -> str:
    r"""Escape special characters, and part those that LaTeX would join, such as two hyphens.

    >>> print(_latex_text("50% a_b --c"))
    50\% a\_b -{}-c
    """
    return re.sub(r"(?<=([-',`]))(?=\1)|(?<=[!?])(?=`)", "{}", printable(text).translate(_LATEX))


def _measured(subjects: Mapping[str, Any], metric: streaming.Metric) -> pd.DataFrame:
    import pandas as pd

    runs = {name: streaming.runs_of(subject) for name, subject in subjects.items()}
    first, model = next(iter(runs.items()), ("", {}))
    for name, own in runs.items():
        if difference := input_difference(model, own):
            raise InputError(f"{first} and {name} cannot be ranked, as {difference}.")
    values = {name: [float(own[it].metrics[metric]) for it in model] for name, own in runs.items()}
    return pd.DataFrame(values, index=list(model))
