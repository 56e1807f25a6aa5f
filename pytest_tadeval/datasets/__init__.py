"""Labelled data: the catalog of benchmarks, and the user's own arrays, frames and files."""

from pytest_tadeval.datasets.catalog.collection import Collection
from pytest_tadeval.datasets.catalog.names import (
    COLLECTIONS,
    built_in_names,
    dataset_names,
    load_dataset,
)
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import Protocol

__all__ = [
    "COLLECTIONS",
    "Collection",
    "Dataset",
    "Protocol",
    "built_in_names",
    "dataset_names",
    "load_dataset",
]
