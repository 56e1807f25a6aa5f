"""The digest changes with all that a detector reaches, and with nothing else."""

import importlib.util
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pysad import models
from pytest_tadeval.verdict.samples import Samples
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest

from pytest_tadeval import evaluate
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import Recipe
from pytest_tadeval.detectors.digest import code_digest
from pytest_tadeval.detectors.digest import origins as digest_origins

LIBRARY = {
    "shop/__init__.py": """
from . import settings
from .a import Alpha
from .b import Beta
__version__ = "1.0"
""",
    "shop/settings.py": """
FLOOR = 0.5
UNUSED = 1
FILE = {'k': 1}
NAMES = ['x']
NAMES.append('y')
""",
    "shop/base.py": '''
import functools
MODELS, KERNELS = {}, {}

def register(cls):
    assert cls.__name__ not in MODELS
    MODELS[cls.__name__] = cls
    return cls

def logged(method):
    @functools.wraps(method)
    def wrapper(*args):
        return method(*args)  # wrapped
    return wrapper

class Base:
    """A detector."""
    def learn_one(self, x):
        self.seen = 1
''',
    "shop/kernels.py": """
from shop.base import KERNELS
def flat(value):
    return value * 7
KERNELS["flat"] = flat
""",
    "shop/helpers.py": """
import functools, sys
from math import log as curve

@functools.cache
def cached(value):
    return value + 11

@functools.singledispatch
def convert(value): ...

@convert.register(float)
def _(value):
    return value - 12

if sys.version_info < (3, 0):
    def compatible(value): return value + 13
else:
    def compatible(value): return value

TABLE = None
def prepare():
    global TABLE
    TABLE = [14]

def helper(value, power=2):
    return curve(cached(convert(compatible(value)))) ** power + TABLE[0]

def idle():
    return 15
""",
    "shop/kinds.py": """
import abc, dataclasses, enum, functools, os, sys, typing

NEW, POSIX, STRICT = sys.version_info >= (3, 12), os.name == "posix", False
try:
    import annotationlib
    RECENT = True
except ImportError:
    RECENT = False

class Side(enum.IntEnum):
    LOW, HIGH = 1, enum.auto()

class Pair(typing.NamedTuple):
    side: Side = Side.LOW

class Sized(typing.Protocol):
    def size(self) -> int: ...

@dataclasses.dataclass(frozen=True, slots=True)
class Frozen(abc.ABC):
    pair: Pair = Pair()
    tags: list[str] = dataclasses.field(default_factory=list)

@dataclasses.dataclass
class Config(Sized):
    frozen: Frozen = Frozen

    @functools.cached_property
    def text(self):
        return f"{NEW=} {POSIX!r:>{RECENT}} é" "{x}" f"{STRICT:.2f}{{}}{Frozen()}" + u"25"
""",
    "shop/starred.py": "def starred(value):\n    return value + 16\n",
    "shop/lazy.py": "raise ImportError\nfrom .deeper import deep\ndef late(): return deep(17)\n",
    "shop/deeper.py": "def deep(value): return value + 18\n",
    "shop/named/first.py": "WEIGHT = 19\n",
    "shop/a.py": '''
import importlib, os, time, uuid
import numpy as np
import shop
from . import kernels
from .base import KERNELS, Base, logged, register
from .helpers import helper
from .kinds import Config, Frozen
from .starred import *

HERE = os.path.abspath(__file__)
CALLS, CACHE, SUMMARY = [], {}, ('mean',)
METHOD = SUMMARY[0]

@register
class Alpha(Base):
    """The first model."""
    made = 0

    def __init__(self, window: int = 20, seed=None):
        self.size, self.created, self.name = window, time.time(), uuid.uuid4().hex
        self.folder, self.buffer, self.tags = HERE, np.empty(4), {"p", "q", "r", "s"}
        self.label, self.version = repr(object()), shop.__version__
        self.config = Config(Frozen())
        Alpha.made += 1
        CALLS.append(1)
        CACHE[len(CACHE)] = CACHE.get(0)

    @logged
    def score_one(self, x):
        if self.size < 0:
            from .lazy import late
            importlib.import_module(f"shop.named.{self.kind}")
            return getattr(np, METHOD)(late())
        value = KERNELS["flat"](starred(helper(x[0])))
        value += len(shop.settings.NAMES)
        return max(value, shop.settings.FLOOR, shop.settings.FILE['k'])  # at least

class Neighbour(Base):
    limit = 21
''',
    "shop/b.py": """
from .base import Base, register

@register
class Beta(Base):
    def score_one(self, x):
        return 22
""",
    "guards.py": """
import shop

def by_name(name):
    return lambda seed: getattr(shop, name)()

def make(seed):
    return shop.Alpha(window=23, seed=seed)

def test_other():
    assert 24
""",
}


def digest(detector):
    return code_digest(Recipe.of(detector), Points.of("synthetic/spikes"))


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write the library into a new folder, with one edit, and import its guards."""

    def forget():
        for name in [it for it in sys.modules if it.partition(".")[0] in ("shop", "guards")]:
            del sys.modules[name]

    def load(old="", new="", *, inside="src", newline="\n"):
        assert not old or sum(text.count(old) for text in LIBRARY.values()) == 1
        folder = tmp_path / str(len(list(tmp_path.iterdir()))) / inside
        for name, text in LIBRARY.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text.replace(old, new), newline=newline)
        forget()
        monkeypatch.syspath_prepend(folder)
        return importlib.import_module("guards")

    yield load
    forget()


REACHED = {
    "its own method": ("x[0]", "x[1]"),
    "a base class": ("self.seen = 1", "self.seen = 2"),
    "a helper": ("** power", "* power"),
    "a default argument": ("power=2", "power=3"),
    "a constant of another module": ("FLOOR = 0.5", "FLOOR = 0.6"),
    "a list that a statement extends": ("'y'", "'z'"),
    "a global that a function sets": ("[14]", "[0]"),
    "what an import means": ("import log as", "import log2 as"),
    "a decorator": ("method(*args)", "-method(*args)"),
    "a cached function": ("+ 11", "+ 0"),
    "an overload": ("- 12", "- 0"),
    "the branch of another Python": ("+ 13", "+ 0"),
    "a star import": ("+ 16", "+ 0"),
    "a module that is imported late": ("deep(17)", "deep(0)"),
    "what that module imports": ("+ 18", "+ 0"),
    "a module with a computed name": ("WEIGHT = 19", "WEIGHT = 0"),
    "a function in a registry": ("* 7", "* 0"),
    "a name for getattr": ("mean", "max"),
    "a property of a dataclass": ("25", "0"),
    "a named tuple's default": ("= Side.LOW", "= Side.HIGH"),
    "the factory": ("window=23", "window=5"),
}
NOT_REACHED = {
    "another model": ("return 22", "return 0"),
    "a class in the same file": ("limit = 21", "limit = 0"),
    "an idle helper": ("return 15", "return 0"),
    "an idle constant": ("UNUSED = 1", "UNUSED = 0"),
    "a new export": ("from .b import Beta", "from .b import Beta, Base"),
    "the version": ('"1.0"', '"1.1"'),
    "another test": ("assert 24", "assert 0"),
    "a comment": ("# at least", "\n\n# no less"),
    "a docstring": ('"""The first model."""', ""),
    "an annotation": ("window: int", "window: float"),
    "the layout": ("(x[0])", "(\n(x[0]),\n)"),
}


@pytest.mark.parametrize("edit", REACHED.values(), ids=REACHED)
def test_an_edit_to_what_it_reaches_changes_the_digest(load, edit):
    assert "" != digest(load().make) != digest(load(*edit).make) != ""


@pytest.mark.parametrize("edit", NOT_REACHED.values(), ids=NOT_REACHED)
def test_any_other_edit_does_not(load, edit):
    assert digest(load().make) == digest(load(*edit).make) != ""


def test_an_edit_counts_in_a_process_that_has_digested_the_file_before(load):
    guards = load()
    before = digest(guards.make)
    Path(guards.__file__).with_name("shop").joinpath("deeper.py").write_text("deep = abs")
    assert "" != before != digest(guards.make) != ""


def test_a_model_that_is_chosen_by_name_does_not_drag_in_the_others(load):
    before = [digest(load().by_name(name)) for name in ("Alpha", "Beta")]
    after = [digest(load("return 22", "return 0").by_name(name)) for name in ("Alpha", "Beta")]
    assert (before[0] == after[0], before[1] == after[1]) == (True, False)


def test_a_patched_constant_or_function_counts(load, monkeypatch):
    guards = load()
    digests = {digest(guards.make)}
    monkeypatch.setattr("shop.settings.FLOOR", 0.7)
    digests.add(digest(guards.make))
    monkeypatch.setitem(guards.shop.settings.FILE, "k", 2)
    digests.add(digest(guards.make))
    monkeypatch.setattr("shop.kinds.STRICT", True)
    digests.add(digest(guards.make))
    monkeypatch.setattr("shop.helpers.cached", lambda value: 0)
    digests.add(digest(guards.make))
    monkeypatch.setattr("shop.base.Base.learn_one", lambda self, x: None)
    assert len({*digests, digest(guards.make)}) == 6


SETTINGS = {
    "a dataclass": "@dataclasses.dataclass\nclass C: k: int\nIT = C(K)\ndef use(): return vars(IT)",
    "an object": "class C:\n def __init__(self): self.k = K\nIT = C()\ndef use(): return IT.k",
    "a list": "IT = [K]\ndef use(): return IT",
    "a long list": "IT = [1] * 300 + [K]\ndef use(): return IT",
    "a large array": "IT = np.ones(500)\nIT[300] = K\ndef use(): return IT",
    "read in a try": "try: IT = {'k': K}\nexcept OSError: IT = {}\ndef use(): return IT",
    "over defaults": "IT = {'k': 0}\nIT.update(k=K)\ndef use(): return IT",
    "private to a class": "class C: _k = K\ndef use(): return C",
}


def from_source(folder, source, name="it"):
    """Run a module that holds `K`, the number in the file k.txt beside it."""
    head = "import dataclasses, sys, numpy as np\nfrom pathlib import Path\n"
    head += "def read(): return int(Path(__file__).with_name('k.txt').read_text())\n"
    (folder / "own.py").write_text(head + source.replace("K", "read()"))
    spec = importlib.util.spec_from_file_location("guards", folder / "own.py")
    module = sys.modules["guards"] = importlib.util.module_from_spec(spec)
    exec(compile((folder / "own.py").read_text(), spec.origin, "exec"), vars(module))
    return digest(getattr(module, name))


@pytest.mark.parametrize("source", SETTINGS.values(), ids=SETTINGS)
def test_settings_from_a_file_count(load, tmp_path, source):
    digests = []
    for k in "121":
        (tmp_path / "k.txt").write_text(k)
        digests.append(from_source(tmp_path, f"{source}\ndef it(X): return use()"))
    assert "" != digests[0] == digests[2] != digests[1] != ""


TREE = """
class Tree:
    def __init__(self, depth):
        self.depth = next(it for it in (1, 2) if it >= depth)
    def __call__(self, X):
        for node in X:
            node.depth += 1
it = Tree(@)
"""
BY_NAME = "def f(): return @\ndef it(X): return getattr(sys.modules[__name__], 'f')()"
NO_SCRIPT = "if __name__ == '__main__': pass\nelse:\n def f(): return @\ndef it(X): return f()"
TESTS = """
URL = f'sqlite:///{Path(__file__).parent}/scores.db'
class TestIt:
    def make(self, seed): return lambda X: URL
    def test_other(self): assert @
it = TestIt().make
"""
STATE = """
@dataclasses.dataclass
class Stats:
    calls: int = 0
    last: int = 0
STATS, LOG = Stats(), []
def note():
    STATS.calls += 1
    STATS.last = len(LOG)
    LOG.append(1)
def it(X): return note()
"""


@pytest.mark.parametrize(
    ("source", "count"),
    [(TREE, 2), (BY_NAME, 2), (NO_SCRIPT, 2), (TESTS, 1)],
    ids=["a parameter named like a counter", "sys.modules", "else of a script", "a test class"],
)
def test_less_usual_code(load, tmp_path, source, count):
    digests = set()
    for k in "12":
        (tmp_path / k).mkdir()
        digests.add(from_source(tmp_path / k, source.replace("@", k)))
    assert len(digests - {""}) == count


def test_what_earlier_runs_left_in_a_module_does_not_count(load, tmp_path):
    before = from_source(tmp_path, STATE)
    module = sys.modules["guards"]
    module.note()
    module.note()
    assert digest(module.it) == before != ""


def test_an_object_that_raises_when_it_is_looked_at_leaves_no_digest(load, tmp_path):
    source = "class Endless(list):\n def __len__(self): raise OverflowError\nIT = Endless()\n"
    assert from_source(tmp_path, source + "def it(X): return IT") == ""


def test_a_factory_is_not_called_again_for_the_digest():
    calls = []

    def load_model(seed):
        calls.append(seed)
        return anomaly.HalfSpaceTrees(2, 2, seed=seed)

    run = evaluate(load_model, "synthetic/spikes", seed=3)
    code = Samples(run).code
    assert calls == [3]
    assert code == code_digest(Recipe.of(load_model), run.points, 3) != ""


def test_line_ends_folders_hash_order_and_earlier_runs_do_not_count(load):
    guards = load()
    here = {digest(guards.make) for _ in range(2)} | {digest(load(newline="\r\n").make)}
    script = (
        "import guards; from pytest_tadeval.detectors.digest import *;"
        "print(code_digest(Recipe.of(guards.make), Points.of('synthetic/spikes')))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(guards.__file__).parent,
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        text=True,
    )
    # The same text is expected on every platform and Python.
    assert here == {done.stdout.strip()} == {"19fabe-b38b203333e0"}


def test_a_library_that_tox_installed_has_the_digest_of_its_checkout(load):
    expected = digest(load().make)
    guards = load(inside="site-packages")
    notes = Path(guards.__file__).with_name("shop-1.0.dist-info")
    notes.mkdir()
    (notes / "direct_url.json").write_text("{}")
    (notes / "RECORD").write_text("\n".join(LIBRARY))
    assert digest(guards.make) == expected


@pytest.mark.parametrize("edit", [('"1.0"', '"1.1"'), ("** power", "* power")])
def test_an_installed_library_counts_by_version_and_by_source(load, edit):
    before = digest(load(inside="site-packages").shop.Alpha)
    digest_origins.version_of.cache_clear()
    assert "" != before != digest(load(*edit, inside="site-packages").shop.Alpha) != ""
    digest_origins.version_of.cache_clear()


def test_compiled_code_counts_by_its_sources_and_is_unknown_without_them(load):
    digests = []
    for native in ("fn a() {}", "fn b() {}", None):
        guards = load("from .lazy import late", "from .fast import late")
        project = Path(guards.__file__).parents[1]
        (project / "src/shop/fast.abi3.so").write_bytes(b"")
        (project / "pyproject.toml").touch()
        if native:
            (project / "lib.rs").write_text(native)
        digests.append(digest(guards.make))
    assert "" != digests[0] != digests[1] != digests[2] == ""


def test_a_function_without_source_has_no_digest():
    assert digest(eval("lambda X: X[:, 0]")) == ""


def test_a_closure_counts_as_it_was_when_its_run_was_made():
    recipes = [Recipe.of(lambda X: factor * X[:, 0]) for factor in (1, 2)]  # noqa: B023
    assert len({code_digest(recipe, Points.of("synthetic/spikes")) for recipe in recipes}) == 2


def scaled(factor, summary=np.mean):
    return lambda X: factor * summary(X, axis=1)


def test_parameters_count_wherever_they_are_kept():
    def detectors():
        return [
            *(anomaly.HalfSpaceTrees(limits={0: (0, high)}) for high in (1, 2)),
            *(preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(height=h) for h in (3, 4)),
            preprocessing.StandardScaler() | anomaly.HalfSpaceTrees(height=3),
            *(models.LODA(num_bins=bins) for bins in (5, 6)),
            *(partial(models.LODA, num_random_cuts=cuts) for cuts in (5, 6)),
            *(IsolationForest(n_estimators=trees) for trees in (5, 6)),
            *(scaled(factor) for factor in (1, 2, np.array([1.5]), np.array([2.5]))),
            scaled(1, np.median),
        ]

    digests = [digest(each) for each in detectors()]
    assert len(set(digests) - {""}) == len(digests)
    assert digests == [digest(each) for each in detectors()]
