"""From the `tad_datasets` marker to one test parameter for each dataset."""

import pytest

from pytest_tadeval.datasets import Dataset, built_in_names, dataset_names
from pytest_tadeval.errors import InputError


def dataset_parameters(marker: pytest.Mark | None) -> list[object]:
    if marker is not None and marker.kwargs:
        raise InputError(
            f"tad_datasets takes only names, patterns and datasets. Give "
            f"{', '.join(marker.kwargs)} to tad_run."
        )
    if marker is None or not marker.args:
        # Skipped and not left out, or its baseline would look stale under an older river.
        absent = pytest.mark.skip(reason="the installed river does not ship this dataset")
        shipped = built_in_names()
        return [
            pytest.param(name, id=name, marks=() if name in shipped else absent)
            for name in dataset_names("synthetic", "river")
        ]
    chosen: dict[str, Dataset | str] = {}
    for each in marker.args:
        named = (
            {each.name: each} if isinstance(each, Dataset) else {n: n for n in dataset_names(each)}
        )
        for name, dataset in named.items():
            if chosen.setdefault(name, dataset) != dataset:
                raise InputError(f"tad_datasets has two different datasets named {name!r}.")
    return [pytest.param(dataset, id=name) for name, dataset in chosen.items()]
