"""What is known of each library's detectors: how to recognise, copy, seed and call them."""

from pytest_tadeval.detectors.adapters import Adapter, Batch, Stream
from pytest_tadeval.detectors.libraries import ADAPTERS, label
from pytest_tadeval.detectors.recipe import Recipe

__all__ = ["ADAPTERS", "Adapter", "Batch", "Recipe", "Stream", "label"]
