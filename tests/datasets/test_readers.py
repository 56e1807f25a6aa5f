"""What a new user sees: signatures, help, first mistakes and the dataset in a notebook."""

import inspect
import pydoc
from pathlib import Path

import pandas as pd
import pytest

from pytest_tadeval.datasets import Dataset, load_dataset
from pytest_tadeval.errors import DatasetError, InputError
from tests.datasets.plant import LABELS, pump

READERS = [Dataset.from_file, Dataset.from_frame, Dataset.many]


@pytest.mark.parametrize("call", [*READERS, Dataset])
def test_help_explains_every_argument(call):
    text = pydoc.render_doc(call, renderer=pydoc.plaintext)
    for name, parameter in inspect.signature(call).parameters.items():
        assert parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        assert f"    {name}: " in inspect.getdoc(call)
        assert name in text


def test_the_readers_take_the_same_keywords():
    def keywords(reader):
        parameters = inspect.signature(reader).parameters.values()
        return [it for it in parameters if it.kind is it.KEYWORD_ONLY and it.name != "name"]

    assert keywords(Dataset.from_file) == keywords(Dataset.from_frame) == keywords(Dataset.many)


@pytest.mark.parametrize("given", ["sensor.csv", Path("sensor.csv"), pump()])
def test_a_file_or_a_frame_in_the_wrong_place_names_its_reader(given):
    with pytest.raises(InputError, match=r"Dataset\.from_file\(path\).*Dataset\.from_frame"):
        Dataset(given)
    reader = "from_frame" if isinstance(given, pd.DataFrame) else "from_file"
    with pytest.raises(DatasetError, match=rf"Dataset\.{reader}\("):
        load_dataset(given)


def test_each_reader_names_the_other():
    with pytest.raises(InputError, match="a path to from_file"):
        Dataset.from_frame("sensor.csv")
    with pytest.raises(InputError, match="DataFrame to from_frame"):
        Dataset.from_file(pump())


@pytest.mark.parametrize(
    "labels", [{}, {"y": [0, 1], "events": []}, {"y": [0, 1], "unlabelled": True}]
)
def test_arrays_need_their_labels_exactly_once(labels):
    with pytest.raises(InputError, match=r"exactly one of y .*events=.*unlabelled=True"):
        Dataset("pump", [0.5, 9], **labels)


def test_a_notebook_shows_the_main_facts_as_text():
    frame = pump(**{"<img src=x>": 0.5, "label": LABELS})
    html = Dataset.from_frame(frame, name="<script>&")._repr_html_()
    assert "<script>" not in html
    assert "<img" not in html
    for fact in ("&lt;script&gt;&amp;", "60 points × 3 features", "4 anomalous in 2 incidents"):
        assert f"<td>{fact}</td>" in html
