"""What is known of each library's detectors: how to recognise, copy, seed and call them."""

from pytest_tadeval.detectors.adapters import ADAPTERS, Adapter, Batch, Stream, label
from pytest_tadeval.detectors.aeon_adapter import AEON
from pytest_tadeval.detectors.pyod_adapter import PYOD
from pytest_tadeval.detectors.pysad_adapter import PYSAD
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.detectors.river_adapter import RIVER
from pytest_tadeval.detectors.sklearn_adapter import SKLEARN

__all__ = ["ADAPTERS", "Adapter", "Batch", "Recipe", "Stream", "label"]

# The first that accepts a detector runs it.
for _library in (RIVER, PYSAD, PYOD, AEON, SKLEARN):
    ADAPTERS.add(_library)
