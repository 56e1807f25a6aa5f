"""One name means one thing. The layers and the absence of circles are import-linter's to hold."""

import re
from collections import Counter
from pathlib import Path

import pytest_tadeval

FILES = sorted(Path(pytest_tadeval.__file__).parent.rglob("*.py"))


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_two_classes_share_a_name():
    texts = [path.read_text(encoding="utf-8") for path in FILES]
    names = [name for text in texts for name in re.findall(r"^ *class _?(\w+)", text, re.M)]
    assert len(names) > 50
    assert repeated(names) == []


def test_no_two_files_share_a_name():
    assert repeated(path.name for path in FILES if path.name != "__init__.py") == []
