"""Turn what a caller gives into the checked, read-only arrays of a dataset."""

from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.errors import DatasetError

Scalar = TypeVar("Scalar", bound=np.generic)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Lock the array and return a view, as only an owner can make itself writeable again."""
    array.flags.writeable = False
    return array.view()


def as_features(X: ArrayLike) -> NDArray[np.float64]:
    """Return an n × d copy, so that nothing the caller does later changes the dataset."""
    for heading in getattr(X, "columns", ()):
        from pytest_tadeval.datasets.tables.column import NO_FEATURES, plain

        if plain(heading) in NO_FEATURES:
            raise DatasetError(
                f"X has the column {heading!r}, which may be a label, a time or a row number. Use "
                "Dataset.from_frame, which tells them apart, or pass X.to_numpy() to keep it."
            )
    given = _numbers("X", X)
    if given.ndim not in (1, 2) or given.size == 0:
        raise DatasetError(
            f"X must hold one row for each point, and at least one value: its shape is "
            f"{given.shape}."
        )
    values = np.array(given[:, None] if given.ndim == 1 else given, dtype=np.float64, order="C")
    if not (finite := np.isfinite(values)).all():
        row, column = np.unravel_index(finite.argmin(), values.shape)
        raise DatasetError(
            f"X holds {values[row, column]} in row {row}, column {column} (counted from 0), and "
            f"{values.size - finite.sum()} missing or infinite values in all. Drop or fill them."
        )
    return read_only(values)


def as_labels(y: ArrayLike, n: int) -> NDArray[np.bool_]:
    given = _one_for_each_row("y", _numbers("y", y), n)
    labels: NDArray[np.bool_] = given == 1
    if (wrong := ~labels & (given != 0)).any():
        row = wrong.argmax()
        raise DatasetError(
            f"y must be 1 for an anomaly and 0 otherwise, but row {row} (counted from 0) holds "
            f"{given[row]}. Convert it first, as in y == -1 or y > 0."
        )
    return read_only(labels)


def as_timestamps(timestamps: ArrayLike, n: int) -> NDArray[Any]:
    # A pandas column with a time zone becomes UTC at once, not by way of n Python objects.
    zoned = getattr(getattr(timestamps, "dtype", None), "tz", None) is not None
    given = _array("timestamps", timestamps, "datetime64[us]" if zoned else None)
    given = _one_for_each_row("timestamps", given, n)
    if given.dtype.kind == "m":
        given = given / np.timedelta64(1, "s")
    if given.dtype.kind not in "iufM":
        from pytest_tadeval.datasets.times import read_times

        return read_only(read_times(given, "timestamps", lambda row: f"row {row} (counted from 0)"))
    if not (known := np.isfinite(given)).all():
        raise DatasetError(f"timestamps has no value in row {known.argmin()} (counted from 0).")
    return read_only(given.copy())


def _array(name: str, given: ArrayLike, dtype: str | None = None) -> NDArray[Any]:
    if np.any(getattr(given, "recordmask", False)):
        raise DatasetError(f"{name} has masked values. Drop or fill them.")
    try:
        return np.asarray(given, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise DatasetError(f"{name} must be an array with rows of one length: {error}") from None


def _numbers(name: str, given: ArrayLike) -> NDArray[Any]:
    array = _array(name, given)
    if array.dtype.kind in "biuf":
        return array
    if array.ndim == 0:
        raise DatasetError(f"{name} must be an array or a list, not {type(given).__name__}.")
    for index, value in np.ndenumerate(array):
        if array.dtype != object or not isinstance(value, Real | np.bool_):
            raise DatasetError(
                f"{name} must hold numbers, but row {index[0]} (counted from 0) holds {value!r}."
            )
    return array.astype(np.float64)


def _one_for_each_row(name: str, array: NDArray[Any], n: int) -> NDArray[Any]:
    if array.shape not in ((n,), (n, 1)):
        raise DatasetError(
            f"{name} must hold one value for each of the {n} rows of X: its shape is {array.shape}."
        )
    return array.reshape(n)
