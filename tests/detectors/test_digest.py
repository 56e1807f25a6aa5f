"""The digest changes with all that a detector reaches, and with nothing else."""

import importlib
import json
import os
import pickle
import subprocess
import sys
from collections import OrderedDict, deque
from ctypes import c_void_p
from functools import partial
from importlib import metadata
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from pysad import models
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import KernelDensity, LocalOutlierFactor
from sklearn.tree import DecisionTreeRegressor

from pytest_tadeval import Dataset, evaluate
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import Recipe
from pytest_tadeval.detectors.digest import digest_of

LIBRARY = {
    "shop/__init__.py": """
__version__ = "1.0"
from . import settings
from .a import Alpha
from .b import Beta
from .tools import cap
__all__ = ['Alpha']
settings.NAMES.append(26)
def floor(value): return cap(value, 27)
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
    "shop/tools/__init__.py": "from .cap import cap\nfrom .spare import spare",
    "shop/tools/cap.py": "def cap(value, most): return min(value, most + 28)",
    "shop/tools/spare.py": "def spare(): return 29",
    "shop/starred.py": "def starred(value):\n    return value + 16\n",
    "shop/lazy.py": "raise ImportError\nfrom .deeper import deep\ndef late(): return deep(17)\n",
    "shop/deeper.py": "def deep(value): return value + 18\n",
    "shop/named/__init__.py": "def load(name): importlib.import_module(f'shop.named.{name}')",
    "shop/named/first.py": "WEIGHT = 19\n",
    "shop/a.py": '''
import os, time, uuid
import numpy as np
from shop import __version__, settings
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

    def __init__(self, window: int = 20, seed=None):
        self.size, self.created, self.name = window, time.time(), uuid.uuid4().hex
        self.folder, self.buffer, self.tags = HERE, np.empty(4), {"p", "q", "r", "s"}
        self.label, self.version = repr(object()), __version__
        self.config = Config(Frozen())
        CALLS.append(1)
        CACHE[len(CACHE)] = CACHE.get(0)

    @logged
    def score_one(self, x):
        if self.size < 0:
            from .lazy import late
            from .named import load
            return getattr(np, METHOD)(late())
        value = KERNELS["flat"](starred(helper(x[0])))
        value += len(settings.NAMES)
        return max(value, settings.FLOOR, settings.FILE['k'])  # at least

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
from shop import Alpha

def make(seed):
    return Alpha(window=23, seed=seed)

def test_other():
    assert 24
""",
}


def digest(detector):
    return whole_digest(detector).code


def whole_digest(detector, dataset="synthetic/spikes", **protocol):
    return digest_of(Recipe.of(detector), Points.of(dataset, **protocol), 0)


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
            (folder / name).write_text(text.replace(old, new), "utf-8", newline=newline)
        forget()
        monkeypatch.syspath_prepend(folder)
        guards = importlib.import_module("guards")
        guards.shop = sys.modules["shop"]
        return guards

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
    "a field's annotation": ("tags: list[str]", "tags: list[int]"),
    "the factory": ("window=23", "window=5"),
    "the rest of the factory's module": ("assert 24", "assert 0"),
    "a class in the same file": ("limit = 21", "limit = 0"),
    "a statement of the package": ("append(26)", "append(0)"),
    "a function of the package": ("value, 27", "value, 0"),
    "a function named like its module": ("+ 28", "+ 0"),
}
NOT_REACHED = {
    "another model": ("return 22", "return 0"),
    "an idle module of a package in use": ("return 29", "return 0"),
    "the list of exports": ("['Alpha']", "['Alpha', 'Beta']"),
    "a new export": ("from .b import Beta", "from .b import Beta, Base"),
    "the version": ('"1.0"', '"1.1"'),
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


def test_a_model_is_not_touched_by_its_neighbour_or_by_the_tests(load):
    before = [digest(it) for shop in [load().shop] for it in (shop.Alpha, shop.Beta())]
    shop = load("return 22", "return 0").shop
    assert (before[0] == digest(shop.Alpha), before[1] == digest(shop.Beta())) == (True, False)
    assert before[1] == digest(load("assert 24", "assert 0").shop.Beta())


@pytest.mark.parametrize("use", ["import shop", "import shop.base", "from shop import *"])
def test_a_package_that_is_imported_itself_counts_as_a_whole(load, use):
    def of(score):
        guards = load("from shop import Alpha", f"from shop import Alpha\n{use}")
        Path(guards.__file__).with_name("shop").joinpath("extra.py").write_text(score)
        return digest(guards.make)

    assert "" != of("x = 1") != of("x = 2") != ""


@pytest.fixture
def module(load, tmp_path, monkeypatch):
    """Write files into a new project, and import its module `guards`."""

    def module(source, files=(), name="guards"):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        head = "import functools, json, os, numpy as np\nfrom pathlib import Path\n"
        head += "HERE = Path(__file__).parent\n"
        for path, text in {f"{name}.py": head + dedent(source), **dict(files)}.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        monkeypatch.chdir(folder)
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setitem(sys.modules, name, None)  # so that the test's end removes it
        del sys.modules[name]
        return importlib.import_module(name)

    return module


@pytest.mark.parametrize("name", ["'shop.k'", "f'shop.{name}'", "'shop.' + name"])
def test_a_package_that_import_module_names_counts(module, name):
    source = f"import importlib\ndef it(X, name='k'): return importlib.import_module({name}).N * X"
    first, second = (
        digest(module(source, {"shop/__init__.py": "", "shop/k.py": f"N = {it}"}).it) for it in "12"
    )
    assert "" != first != second != ""


def test_a_module_that_a_package_imports_for_its_side_effects_counts(module):
    def shop(limit):
        for name in [it for it in sys.modules if it.partition(".")[0] == "shop"]:
            del sys.modules[name]
        files = {
            "shop/__init__.py": "from .model import SETTINGS, it\nfrom . import defaults",
            "shop/model.py": "SETTINGS = {}\ndef it(X): return SETTINGS['limit'] * X",
            "shop/defaults.py": f"from .model import SETTINGS\nSETTINGS['limit'] = {limit}",
        }
        return digest(module("from shop import it", files).it)

    assert "" != shop(1) == shop(1) != shop(2) != ""


def test_a_patched_class_attribute_counts_if_the_factory_asks_for_a_fact_of_the_data(module):
    guards = module("""
        class Model:
            SIGN = 1
            def score(self, X): return self.SIGN * X[:, 0]
        def it(n_features): return Model()
    """)
    before = digest(guards.it)
    guards.Model.SIGN = -1
    assert "" != before != digest(guards.it) != ""


READERS = {
    "on import": (
        "tuning.json",
        "CFG = {}\nCFG.update(json.loads((HERE / 'tuning.json').read_text()))",
    ),
    "by a cached getter": ("a.yaml", "@functools.cache\ndef get(): return open('a.yaml').read()"),
    "by ConfigParser": ("etc/a.ini", "def get(parser): parser.read('etc/a.ini')"),
    "by an f-string": ("live.toml", "def get(name='live'): return open(f'{name}.toml')"),
    "by a part of its name": ("for_a.json", "def get(name): return open('for_%s.json' % name)"),
    "by a glob": ("conf.d/1.json", "def get(): return (HERE / 'conf.d').glob('*.json')"),
    "by the module's name": ("guards.json", "def get(): Path(__file__).with_suffix('.json')"),
    "by a variable": ("chosen.json", "def get(): return open(os.environ['SHOP_FILE'])"),
    "by a framework": ("settings.toml", ""),
    "with any suffix": (".env.prod", "def get(): return open('.env.prod')"),
    "as a table": ("weights.csv", "def get(): return np.loadtxt('weights.csv')"),
    "as text": ("k.txt", "def get(): return np.loadtxt('k.txt')"),
    "as weights": ("models/net.pt", "def get(torch): return torch.load('models/net.pt')"),
}
STRAY = [
    *("report.json", "report.md", "report.csv", "report.html", "junit.xml", "coverage.json"),
    *("coverage.xml", ".coverage", "run.log", "notes.txt", "pump.csv", "scratch.py"),
    *("tad_baselines/guards/test.json", ".pytest_cache/v/config.json", "cache/scores.pkl"),
]


@pytest.mark.parametrize(("file", "reader"), READERS.values(), ids=READERS)
def test_a_settings_file_counts_and_a_stray_file_does_not(module, monkeypatch, file, reader):
    monkeypatch.setenv("SHOP_FILE", "chosen.json")
    source = f"{reader}\nLOG = 'run.log'\ndef it(X): return X"
    before = digest(module(source, {file: '{"k":\n10}'}).it)
    assert before == digest(module(source, {file: '{"k":\r\n10}'} | dict.fromkeys(STRAY, "1")).it)
    assert "" != before != digest(module(source, {file: '{"k":\n1}'}).it) != ""


def test_a_file_that_an_argument_names_counts(tmp_path):
    digests = []
    for folder, text in enumerate("112"):
        (file := tmp_path / str(folder) / "limits.json").parent.mkdir()
        file.write_text(text)
        digests.append(digest(partial(anomaly.GaussianScorer, window_size=None, grace_period=file)))
    assert digests[0] == digests[1] != digests[2]


def test_the_data_of_a_test_module_does_not_count(module):
    source = "DATA = 'pump.txt', 'log.csv', 'x.npy'\ndef it(X): return X"
    files = ["pump.txt", "log.csv", "x.npy"]
    digests = {digest(module(source, dict.fromkeys(files, it), "test_pump").it) for it in "12"}
    assert len(digests) == 1
    assert "" not in digests


def test_a_file_that_a_dataset_was_read_from_does_not_count(module):
    digests = set()
    for rows in (5, 6):
        table = "value,label\n" + "1.5,0\n" * rows + "9.5,1\n"
        guards = module("DATA = 'pump.csv'\ndef it(X): return X", {"pump.csv": table})
        digests.add(whole_digest(guards.it, Dataset.from_file(guards.DATA)).code)
    assert len(digests - {""}) == len(digests) == 1


def test_a_class_attribute_that_a_test_sets_counts(load, monkeypatch):
    model = load().shop.Alpha
    before = digest(model)
    monkeypatch.setattr(model.__base__, "limit", 2, raising=False)
    assert "" != before != digest(model) != ""


@pytest.mark.parametrize(
    "model",
    [
        lambda X: DecisionTreeRegressor(max_depth=2, random_state=0).fit(abs(X), X[:, 0]),
        lambda X: IsolationForest(n_estimators=60, max_samples=8, random_state=0).fit(abs(X + 9)),
        lambda X: KernelDensity().fit(X),
    ],
    ids=["a tree", "a forest", "a KDTree"],
)
def test_the_weights_inside_a_compiled_object_count(model):
    X = np.random.RandomState(0).rand(30, 1)
    assert "" != digest(scaled(model(X))) == digest(scaled(model(X))) != digest(scaled(model(-X)))


def test_weights_that_cannot_be_read_leave_no_digest():
    holder = IsolationForest()
    holder.handle, holder.__reduce_ex__ = c_void_p(1), None
    assert digest(scaled(holder)) == ""


def test_a_trained_model_for_each_dataset_leaves_no_digest():
    assert digest(lambda dataset_name: KernelDensity().fit([[len(dataset_name)]])) == ""


KMEANS = """
from sklearn.cluster import KMeans
CFG = {"n_init": 10}
CFG.update(json.loads((HERE / "tuning.json").read_text()))

class Distance:
    def __init__(self, seed=0):
        self.seed = seed
    def fit(self, X):
        self.model = KMeans(3, n_init=CFG["n_init"], random_state=self.seed).fit(X)
    def score(self, X):
        return self.model.transform(X).min(axis=1)
"""


def test_a_setting_that_is_used_only_in_fit_counts(module):
    made = (module(KMEANS, {"tuning.json": json.dumps({"n_init": it})}) for it in (10, 10, 1))
    first, second, third = (whole_digest(it.Distance, fit="all") for it in made)
    assert first == second
    assert (first.code == third.code, first.arguments == third.arguments) == (False, True)
    assert first.libraries["scikit-learn"] == metadata.version("scikit-learn")


SEED_0_HIDES_IT = """
import json, numpy as np
CFG = {}
with open("tuning.json", encoding="utf-8") as file:
    CFG.update(json.load(file))
def save(name="report"): return f"{name}.json"

def best_of(X, seed):
    tries = [np.random.RandomState(seed + 100 * it).rand() for it in range(CFG["n_init"])]
    return abs(X[:, 0] - np.median(X)) * (1 if max(tries) > 0.5 else -1)
"""


def test_a_changed_setting_that_the_first_seed_hides_is_a_regression(project):
    project.pytester.makepyfile(restarts=SEED_0_HIDES_IT)
    (project.path / "tuning.json").write_text('{"n_init": 30}')
    project.record("""
        from restarts import best_of
        def test(tad_run, tad_baseline):
            tad_baseline.check(tad_run(best_of, "synthetic/spikes"), metrics="auroc")
    """)
    for _ in range(2):  # The second run finds the first one's report.
        _, [result] = project.results()
        assert (result["outcome"], result["runs"]) == ("unchanged", 1)
    (project.path / "tuning.json").write_text('{"n_init": 1}')
    assert project.results()[1][0]["outcome"] == "regressed"


def test_the_rows_and_labels_of_the_data_do_not_count():
    def sized(n_points, warmup_points):
        return anomaly.HalfSpaceTrees(window_size=n_points, limits={0: (0, warmup_points.max())})

    series = [Dataset("pump", np.arange(n), np.arange(n) == n - 2) for n in (100, 150)]
    trees = partial(models.HalfSpaceTrees, num_trees=2, max_depth=2)
    for detector in (sized, trees, models.RSHash, lambda X, n_points: X):
        assert whole_digest(detector, series[0]) == whole_digest(detector, series[1])
        assert whole_digest(detector, series[0]).code


def test_the_walk_runs_none_of_the_users_code(module):
    guards = module("""
        CALLS = []
        class Proxy:
            __slots__ = ("unset",)
            def __getattribute__(self, name): CALLS.append(name); raise RuntimeError
            __dict__ = __class__ = property(lambda self: CALLS.append("property"))
        class Touchy(list):
            def __iter__(self): CALLS.append("iter")
            size = property(lambda self: CALLS.append("size"))
        def make():
            proxy, touchy = Proxy(), Touchy([1])
            def it(X): return proxy, touchy, unassigned
            return it
            unassigned = 1
    """)
    recipe = Recipe.of(guards.make())
    guards.CALLS.clear()
    assert digest_of(recipe, Points.of("synthetic/spikes"), 0).code
    assert guards.CALLS == []


def test_a_proxy_of_flask_is_left_alone():
    flask = pytest.importorskip("flask")
    assert digest(scaled(flask.current_app)) == digest(scaled(flask.current_app)) != ""


def test_a_numba_function_counts_by_its_source_whether_or_not_it_is_compiled(module):
    pytest.importorskip("numba")
    source = "import numba\n@numba.njit\ndef f(x): return x + @\nit = lambda X, f=f: f(X)"
    guards = module(source.replace("+ @", "+ 1"))
    before = digest(guards.it)
    assert guards.f(1) == 2
    assert "" != before == digest(guards.it) != digest(module(source.replace("+ @", "+ 2")).it)


def test_a_factory_is_not_called_again_for_the_digest():
    calls = []

    def load_model(seed):
        calls.append(seed)
        return anomaly.HalfSpaceTrees(2, 2, seed=seed)

    run = evaluate(load_model, "synthetic/spikes", seed=3)
    code = digest_of(run.recipe, run.points, 3).code
    assert calls == [3]
    calls.clear()
    assert code == digest_of(Recipe.of(load_model), run.points, 3).code != ""


def test_line_ends_folders_hash_order_and_earlier_runs_do_not_count(load):
    guards = load()
    here = {digest(guards.make) for _ in range(2)} | {digest(load(newline="\r\n").make)}
    script = (
        "import guards; from pytest_tadeval.detectors.digest import *;"
        "print(digest_of(Recipe.of(guards.make), Points.of('synthetic/spikes'), 0).code)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(guards.__file__).parent,
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        text=True,
    )
    # The same text is expected on every platform and Python.
    assert here == {done.stdout.strip()} == {"a153196f3e9a"}


def installed(load, *edit, version="1.0", inside="site-packages", from_a_folder=False):
    guards = load(*edit, inside=inside)
    notes = Path(guards.__file__).with_name(f"the_shop-{version}.dist-info")
    notes.mkdir()
    (notes / "RECORD").write_text("\n".join(f"{name},," for name in LIBRARY))
    if from_a_folder:
        (notes / "direct_url.json").write_text("{}")
    return whole_digest(guards.shop.Alpha)


def test_a_library_that_tox_installed_has_the_digest_of_its_checkout(load):
    assert installed(load, from_a_folder=True).code == digest(load().shop.Alpha) != ""


@pytest.mark.parametrize("inside", ["site-packages", "target"])
def test_an_installed_library_counts_by_its_version_alone(load, inside):
    old = installed(load, inside=inside)
    new = installed(
        load,
        "seed=None):\n",
        "seed=None, k=1):\n        self.k = k\n",
        version="1.1+cpu",
        inside=inside,
    )
    assert (old.libraries["the-shop"], new.libraries["the-shop"]) == ("1.0", "1.1")
    assert old.code == new.code != ""


def test_a_library_without_a_record_counts_by_its_own_version(load):
    assert whole_digest(load(inside="dist-packages").shop.Beta).libraries["shop"] == "1.0"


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
    runs = [evaluate(lambda X: factor * X[:, 0], "synthetic/spikes") for factor in (1, 2)]  # noqa: B023
    assert len({digest_of(run.recipe, run.points, 0).code for run in runs}) == 2


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_weights_count_but_their_last_bits_do_not(kind):
    weights = np.random.RandomState(0).normal(size=5000).astype(kind)
    changed = np.where(np.arange(5000) == 4000, 9, weights).astype(kind)
    rounded = np.nextafter(weights, kind(9))
    assert digest(scaled(rounded)) == digest(scaled(weights)) != digest(scaled(changed))


def test_the_weights_that_a_factory_loads_count():
    def loads(rows):
        file = pickle.dumps(LocalOutlierFactor(novelty=True).fit(np.arange(rows)[:, None] ** 2))
        os.environ["MODEL"] = file.hex()
        return whole_digest(
            lambda: pickle.loads(bytes.fromhex(os.environ.pop("MODEL"))), fit="never"
        )

    first, second, third = loads(30), loads(30), loads(31)
    assert first == second
    assert (first.code == third.code, first.arguments == third.arguments) == (False, True)


def test_the_weights_of_a_network_count():
    torch = pytest.importorskip("torch")
    networks = [torch.nn.Linear(1, 1) for _ in range(2)]
    assert digest(scaled(networks[0])) == digest(scaled(networks[0])) != digest(scaled(networks[1]))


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
            *(scaled(deque(maxlen=length)) for length in (1, 2)),
            *(scaled(np.array([name])) for name in "ab"),
            *(scaled(OrderedDict.fromkeys(names)) for names in ("ab", "ba")),
        ]

    digests = [digest(each) for each in detectors()]
    assert len(set(digests) - {""}) == len(digests)
    assert digests == [digest(each) for each in detectors()]
