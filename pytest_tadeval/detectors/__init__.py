"""What is known of each library's detectors: how to recognise, copy, seed and call them."""

from pytest_tadeval.detectors.adapters import ADAPTERS, Adapter, Batch, Stream, label
from pytest_tadeval.detectors.aeon_adapter import AEON
from pytest_tadeval.detectors.darts_adapter import DARTS
from pytest_tadeval.detectors.in_house_adapter import IN_HOUSE
from pytest_tadeval.detectors.pyod_adapter import PYOD
from pytest_tadeval.detectors.pysad_adapter import PYSAD
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.detectors.river_adapter import RIVER, RIVER_DRIFT
from pytest_tadeval.detectors.sklearn_adapter import SKLEARN
from pytest_tadeval.detectors.sktime_adapter import SKTIME
from pytest_tadeval.detectors.torch_adapter import TORCH
from pytest_tadeval.detectors.tsb_ad_adapter import TSB_AD

__all__ = ["ADAPTERS", "Adapter", "Batch", "Recipe", "Stream", "label"]

# The first that accepts a detector runs it.
_LIBRARIES = RIVER, RIVER_DRIFT, PYSAD, TSB_AD, PYOD, AEON, SKTIME, DARTS, SKLEARN, IN_HOUSE, TORCH
for _library in _LIBRARIES:
    ADAPTERS.add(_library)
