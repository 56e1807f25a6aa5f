"""The errors that users can cause. Each message names the cause, and the fix if there is one."""


class TadError(Exception):
    """The base of every error in this package."""


class InputError(TadError, ValueError):
    """An argument is wrong: a length, a value, an unknown name."""


class UndefinedMetricError(TadError, ValueError):
    """A metric that has no value was compared with a number."""


class DatasetError(TadError, ValueError):
    """Data is damaged, ambiguous or unknown."""


class DataUnavailableError(DatasetError):
    """A known dataset is not cached and cannot be fetched."""


class DetectorError(TadError):
    """An object is no detector, or a detector raised or gave an unusable score."""


class BaselineError(TadError):
    """A baseline or report file cannot be read or written."""
