"""What is known of each library's detectors: how to recognise, copy, seed and call them."""

from pytest_tadeval.detectors.adapter import ADAPTERS, LIBRARIES, Adapter, Batch, Stream, label
from pytest_tadeval.detectors.libraries.aeon import AEON
from pytest_tadeval.detectors.libraries.darts import DARTS
from pytest_tadeval.detectors.libraries.in_house import IN_HOUSE
from pytest_tadeval.detectors.libraries.pyod import PYOD
from pytest_tadeval.detectors.libraries.pysad import PYSAD
from pytest_tadeval.detectors.libraries.river import RIVER, RIVER_DRIFT
from pytest_tadeval.detectors.libraries.sklearn import SKLEARN
from pytest_tadeval.detectors.libraries.sktime import SKTIME
from pytest_tadeval.detectors.libraries.torch import TORCH
from pytest_tadeval.detectors.libraries.tsb_ad import TSB_AD
from pytest_tadeval.detectors.recipe import Recipe

__all__ = ["ADAPTERS", "Adapter", "Batch", "Recipe", "Stream", "label"]

LIBRARIES += RIVER, RIVER_DRIFT, PYSAD, TSB_AD, PYOD, AEON, SKTIME, DARTS, SKLEARN, TORCH, IN_HOUSE
ADAPTERS.reserved = [library.name for library in LIBRARIES]
