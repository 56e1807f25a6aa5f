"""Turn what a caller gives into the checked, read-only arrays of a dataset."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.datasets.stamps import Stamps, zone_of
from pytest_tadeval.errors import DatasetError, InputError
from pytest_tadeval.validation import one_or_many

if TYPE_CHECKING:
    import pandas as pd

Scalar = TypeVar("Scalar", bound=np.generic)
_DATES = ("datetime64", "datetime", "date", "period")
"""What pandas calls the kinds of index that hold dates."""


class Features(Struct, frozen=True):
    """The features that were taken from a table. `Dataset` explains the fields."""

    values: NDArray[np.float64]
    columns: tuple[Hashable, ...] | None = None
    originals: Mapping[Hashable, pd.Series[Any]] = {}
    non_numeric: tuple[Hashable, ...] = ()
    left_out: Mapping[Hashable, str] = {}
    training_rows: int = 0

    def named(self, columns: Iterable[Hashable]) -> Features:
        names: tuple[Any, ...] = tuple(
            name.item() if isinstance(name, np.generic) else name for name in one_or_many(columns)
        )
        width = self.values.shape[1]
        usable = len(names) == width and all(isinstance(name, Hashable) for name in names)
        if (
            self.columns
            or not usable
            or len(set(names)) < width
            or isinstance(columns, set | frozenset)
        ):
            raise InputError(
                f"columns must list a different name for each of the {width} columns of X, in "
                f"their order, not {columns!r:.200}. columns= is for arrays: if X has names of its "
                "own, rename them there."
            )
        return replace(self, columns=names)

    def take(self, rows: NDArray[np.intp]) -> Features:
        originals = {
            name: cells.take(rows).reset_index(drop=True) for name, cells in self.originals.items()
        }
        return replace(self, values=self.values.take(rows, axis=0), originals=originals)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Lock the array and return a view of it. Unlike the array, the view cannot be unlocked."""
    array.flags.writeable = False
    return array.view()


def is_frame(given: object) -> bool:
    """Tell a frame or a series of pandas or polars, without importing either."""
    return any(
        kind.__name__ in ("DataFrame", "LazyFrame", "Series")
        and kind.__module__.partition(".")[0] in ("pandas", "polars")
        for kind in type(given).__mro__
    )


def as_features(X: ArrayLike) -> Features:
    """Return an n × d copy, so that nothing the caller does later changes the dataset."""
    given = _numbers("X", X)
    if given.ndim not in (1, 2) or given.size == 0:
        raise DatasetError(
            f"X must hold one row for each point, and at least one value: its shape is "
            f"{given.shape}."
        )
    values = np.array(given[:, None] if given.ndim == 1 else given, dtype=np.float64, order="C")
    if (infinite := np.isinf(values)).any():
        row, column = np.unravel_index(infinite.argmax(), values.shape)
        raise DatasetError(
            f"X holds {values[row, column]} in row {row}, column {column} (counted from 0), and "
            f"{infinite.sum()} infinite values in all. Replace them, with NaN if they are gaps."
        )
    return Features(values)


def as_flags(name: str, meaning: str, flags: ArrayLike, n: int) -> NDArray[np.bool_]:
    given = _one_for_each_row(name, _numbers(name, flags), n)
    ones: NDArray[np.bool_] = given == 1
    if (wrong := ~ones & (given != 0)).any():
        row = wrong.argmax()
        raise DatasetError(
            f"{name} must be 1 for {meaning} and 0 otherwise, but row {row} (counted from 0) holds "
            f"{given[row]}. Convert it first, as in {name} == -1 or {name} > 0."
        )
    return read_only(ones)


def check_same_order(whose: str, one: object, other: object, *, of: str = "frame") -> None:
    """Refuse to pair rows by position if their pandas indexes have them in different orders."""
    ours: Any = getattr(one, "index", None)
    theirs: Any = getattr(other, "index", None)
    if not (hasattr(ours, "nlevels") and hasattr(theirs, "nlevels")) or ours.equals(theirs):
        return
    ours, theirs = ours.to_flat_index(), theirs.to_flat_index()
    has_same_rows = ours.isin(theirs).all() and theirs.isin(ours).all()
    if has_same_rows and not ours.astype(object).equals(theirs.astype(object)):
        raise DatasetError(
            f"{whose} index has the rows of `{of}` in another order. Pass .loc[{of}.index] to "
            "match them by index, or .to_numpy() to match them by position."
        )


def check_oldest_first(name: str, stamps: Stamps | None, *columns: object) -> None:
    """Refuse rows that run backwards by their time stamps, or else by a pandas index of dates."""
    indexes: list[Any] = [getattr(column, "index", None) for column in columns]
    levels = (it.get_level_values(n) for it in indexes for n in range(getattr(it, "nlevels", 0)))
    dates = (level.dropna() for level in levels if level.inferred_type in _DATES)
    # Of several levels of dates, none is known to be the rows' time, so all of them must agree.
    if set(map(_run_backwards, [stamps.values] if stamps else dates)) == {True}:
        raise InputError(
            f"The rows of {name} are newest first. Sort them oldest first. If their order means "
            "nothing, pass ordered=False."
        )


def _run_backwards(times: Any) -> bool:
    """Tell whether more than two thirds of the steps go back. In shuffled rows, half of them do."""
    try:
        return bool((times[1:] < times[:-1]).sum() > 2 * (times[1:] > times[:-1]).sum())
    except TypeError:  # An index that mixes times with and without a zone has no order.
        return False


def as_stamps(timestamps: ArrayLike | Stamps | None, n: int) -> Stamps | None:
    if timestamps is None or isinstance(timestamps, Stamps):
        return timestamps
    return replace(_stamps(timestamps, n), name=getattr(timestamps, "name", None))


def _stamps(timestamps: ArrayLike, n: int) -> Stamps:
    # A column with a time zone becomes UTC at once, not by way of n Python objects.
    zone = zone_of(getattr(timestamps, "dtype", getattr(timestamps, "type", None)))
    given = _array("timestamps", timestamps, None if zone is None else "datetime64[us]")
    given = _one_for_each_row("timestamps", given, n)
    if given.dtype.kind not in "iufmM":
        from pytest_tadeval.datasets.dates import read_dates

        return read_dates(given, lambda row: f"timestamps, row {row} (counted from 0)")
    if not (known := np.isfinite(given)).all():
        raise DatasetError(f"timestamps has no value in row {known.argmin()} (counted from 0).")
    if given.dtype.kind == "M":
        # Years and months have no length in seconds, so they become days.
        return Stamps(given.astype(np.promote_types(given.dtype, "datetime64[D]")), zone)
    if given.dtype.kind == "m":
        return Stamps(given / np.timedelta64(1, "s"))
    return Stamps.of_numbers(given.copy())


def _array(name: str, given: ArrayLike, dtype: str | None = None) -> NDArray[Any]:
    if np.any(getattr(given, "recordmask", False)):
        raise DatasetError(f"{name} has masked values. Drop or fill them, as in .filled(np.nan).")
    try:
        return np.asarray(given, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise DatasetError(f"{name} must be an array with rows of one length: {error}") from None


def _numbers(name: str, given: ArrayLike) -> NDArray[Any]:
    array = _array(name, given)
    if array.dtype.kind in "biuf":
        return array
    for index, value in np.ndenumerate(np.atleast_1d(array)):
        if array.dtype != object or not isinstance(value, Real | np.bool_ | None):
            raise DatasetError(
                f"{name} must hold numbers, in an array or a list, but row {index[0]} (counted "
                f"from 0) holds {value!r:.200}."
            )
    return array.astype(np.float64)


def _one_for_each_row(name: str, array: NDArray[Any], n: int) -> NDArray[Any]:
    if array.shape not in ((n,), (n, 1)):
        raise DatasetError(
            f"{name} must hold one value for each of the {n} rows of X: its shape is {array.shape}."
        )
    return array.reshape(n)
