"""The values of a user's own data stay out of the page unless the user asks for them."""

import base64
import json
import re
import zlib

import pytest

from pytest_tadeval.datasets.catalog.names import load_dataset

# The scores say nothing of the level or the customer, so only a lane could give these away.
OWN = """
import numpy as np
import pandas as pd
from pytest_tadeval import Dataset

def own(name, **options):
    rows = np.arange(200)
    frame = pd.DataFrame({"level": 7654321.0 + rows % 2, "customer": "Acme Secret Ltd"})
    frame["label"] = rows // 10 == 15
    return Dataset.from_frame(frame, name=name, features=["level", "customer"], **options)

def by_position(frame: pd.DataFrame):
    return np.arange(len(frame)) % 160 * (-1 if os.environ["FAULT"] else 1)

def test_catalog(tad_run, tad_baseline):
    tad_baseline.check(tad_run(gaussian, "synthetic/spikes"))

def test_own(tad_run, tad_suite, tad_baseline, tad_catalog):
    borrowed = tad_catalog.load("synthetic/spikes").protocol
    tad_run(by_position, own("unchecked", protocol=borrowed), scale=False)
    tad_run(by_position, own("unordered", ordered=False))
    tad_run(by_position, "plant/pump")
    tad_baseline.check(tad_suite(by_position, [own("synthetic/level_shift"), own("b")]))
"""
COLLECTION = """
from pytest_tadeval import Collection

def pump():
    from test_it import own
    return own("pump")

def pytest_tad_datasets():
    return [Collection("plant", {"pump": pump})]
"""
SECRETS = ("7654321", "7654322", "Acme")


def decoded(path):
    """The page's text together with all that is packed in it, and the drawings."""
    page = path.read_text(encoding="utf-8")
    packed = re.findall(r'<script type="text/plain">(.*?)</script>', page)
    texts = [zlib.decompress(base64.b64decode(each)).decode() for each in packed]
    # Plotly's source has many numbers of its own, and is the same in every page.
    ours = re.sub(r"<script>/\*\*\n\* plotly\.js.*?</script>", "", page, flags=re.DOTALL)
    assert len(ours) < len(page) / 2
    return ours + "".join(texts), list(map(json.loads, texts))


def test_own_values_and_texts_are_in_the_page_only_on_request(project):
    project.pytester.makeconftest(COLLECTION)
    project.record(OWN)
    assert project.run("--tad-report=r.html").ret == 0
    passing, _ = decoded(project.path / "r.html")
    assert project.run("--tad-report=r.html", fault="flipped").ret == 1
    text, drawings = decoded(project.path / "r.html")

    assert [secret for secret in SECRETS if secret in passing + text] == []
    figures = {it["caption"].split()[2]: it["series"] for it in drawings if "series" in it}
    public = {trace["name"]: trace for trace in figures.pop("synthetic/spikes")["data"]}["value"]
    assert public["y"][-1] == pytest.approx(load_dataset("synthetic/spikes").X[-1, 0], rel=1e-3)
    assert figures.keys() == {"unchecked", "plant/pump", "synthetic/level_shift", "b"}
    for figure in figures.values():
        assert [trace["name"] for trace in figure["data"]] == ["events", "score", "alerts"]
        assert "--tad-report-values" in figure["layout"]["annotations"][0]["text"]

    project.run("--tad-report=r.html", "--tad-report-values")
    text, _ = decoded(project.path / "r.html")
    assert [secret for secret in SECRETS if secret not in text] == []
    assert "left out: --tad-report-values" not in text
