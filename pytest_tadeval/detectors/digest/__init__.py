"""A digest of a detector's parameters and of the source that it reaches.

It tells a check whether the detector was touched. In doubt, code counts as reached: a needless
change costs some more seeds, and a missed one could hide a drop.

It starts from the objects of a new detector (`digest_objects`), which show its parameters and the
classes that a factory chose. Their definitions (`digest_syntax`) use names, which lead to further
definitions (`digest_modules`). Each find is a line of text, and the digest is of the sorted lines.
"""

from __future__ import annotations

import hashlib
import inspect
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass
from enum import Enum
from types import FunctionType, ModuleType, SimpleNamespace
from weakref import WeakKeyDictionary

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.digest.modules import NAMES_CHANCE, ModuleWalk
from pytest_tadeval.detectors.digest.objects import (
    Code,
    Outline,
    Value,
    closure,
    code_in,
    defaults,
    file_of,
    namespace_of,
    outline,
    values_in,
)
from pytest_tadeval.detectors.digest.origins import FRAMEWORKS, OWN, UnknownCodeError, origin
from pytest_tadeval.detectors.digest.syntax import VARIABLE, Definition, Dotted
from pytest_tadeval.detectors.generators import seeded_globals
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.detectors.state import attributes

_ABOUT_THE_FILE = ("__file__", "__name__", "__package__", "__doc__", "__version__")
_FIRST_BUILDS: WeakKeyDictionary[Recipe, tuple[Points, int, Outline]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Digest:
    """What tells one version of a detector from another. Its texts are "" if they are unknown."""

    arguments: str = ""
    code: str = ""
    libraries: dict[str, str] = field(default_factory=dict)


def digest_of(recipe: Recipe, points: Points, seed: int) -> Digest:
    """Return the digest of the detector that the recipe builds for these points and this seed."""
    arguments, _, code = code_digest(recipe, points, seed).partition("-")
    return Digest(arguments, code)


def code_digest(recipe: Recipe, points: Points, seed: int = 0) -> str:
    """Return the digest, or "" if the code cannot be known. Before a dash is that of the arguments.

    >>> from river.anomaly import HalfSpaceTrees
    >>> def of(detector):
    ...     return code_digest(Recipe.of(detector), Points.of("synthetic/spikes"))
    >>> of(HalfSpaceTrees(n_trees=5)) == of(HalfSpaceTrees(5)) != of(HalfSpaceTrees(6))
    True
    """
    arguments, facts = _walked(recipe, points, seed)
    return f"{_hashed(arguments)[:6]}-{_hashed(facts)[:12]}" if facts else ""


def names_chance(recipe: Recipe, points: Points) -> bool:
    """Whether the detector's own source speaks of random numbers, seeds or hash()."""
    return NAMES_CHANCE in _walked(recipe, points, 0)[1]


def note_build(recipe: Recipe, points: Points, seed: int, detector: object) -> None:
    """Outline a factory's first detector before it runs, as another may take long to load."""
    first = _FIRST_BUILDS.get(recipe)
    if recipe.kind == "factory" and (first is None or (first[0] is points and first[1] == seed)):
        with suppress(Exception):
            _FIRST_BUILDS[recipe] = points, seed, outline(detector, recipe.adapter(detector))


def _hashed(facts: Iterable[str]) -> str:
    return hashlib.sha256(ascii(sorted(facts)).encode()).hexdigest()


def _outline_of(recipe: Recipe, points: Points, seed: int) -> Outline:
    first = _FIRST_BUILDS.get(recipe)
    if first and first[0] is points and first[1] == seed:
        return first[2]
    detector = recipe.build(points, seed).detector
    return outline(detector, recipe.adapter(detector))


def _walked(recipe: Recipe, points: Points, seed: int) -> tuple[set[str], set[str]]:
    """The facts about the detector's arguments, and all facts."""
    # Any object of the user's may raise when it is looked at, and a digest never fails a check.
    with suppress(Exception), seeded_globals(seed):
        detector = _outline_of(recipe, points, seed)
        walk = _ObjectWalk(detector, recipe.source if recipe.kind == "factory" else None)
        return walk.lines(detector.arguments), walk.facts()
    return set(), set()


class _ObjectWalk:
    """Visits the classes and functions of a detector, and the values that they name."""

    def __init__(self, detector: Outline, factory: object) -> None:
        self._modules = modules = ModuleWalk()
        self._values = detector.values
        self._of_factory = values_in(factory, ("factory",))
        self._variables: list[tuple[Dotted, object]] = []
        self._seen: set[Code] = set()
        self._pending = [(code, "") for code in detector.code]
        """Code to visit, each with the file that refers to it."""
        for code in detector.code:
            for each in code.__mro__ if isinstance(code, type) else [code]:
                modules.libraries.add(origin(file_of(each)))
            if isinstance(code, FunctionType):
                modules.entry_files.add(file_of(code))
        self._add_code(factory, "")
        self._add_code(detector.connect, "")
        while self._pending:
            code, caller = self._pending.pop()
            file = file_of(code)
            if code not in self._seen and modules.counts(file, caller, isinstance(code, type)):
                self._seen.add(code)
                self._visit(code, file)
        modules.finish()

    def facts(self) -> set[str]:
        changing = self._modules.changing
        kept = (it for it in self._of_factory if changing.isdisjoint(it[0][:2]))
        facts = self._modules.facts | self.lines([*self._values, *kept])
        for name, value in self._variables:
            if changing.isdisjoint(name):
                facts |= self.lines(values_in(value, name))
        return facts

    def lines(self, values: Iterable[Value]) -> set[str]:
        """A fact for each value that is the same in every run."""
        volatile = self._modules.volatile_attributes
        return {
            f"{'.'.join(filter(None, path))} = {text}"
            for path, text in values
            if text and (volatile.isdisjoint(path) or "shape" in path)
        }

    def _add_code(self, root: object, caller: str) -> None:
        self._pending.extend((code, caller) for code in code_in(root))

    def _visit(self, code: Code, file: str) -> None:
        if isinstance(code, ModuleType):
            self._modules.use(file, ())
        elif not file.endswith(".py"):
            self._modules.use(file, (code.__name__,))
        elif isinstance(code, type):
            self._visit_class(code, file)
        else:
            self._visit_function(code, file)

    def _visit_class(self, cls: type, file: str) -> None:
        self._pending.extend((base, file) for base in (*cls.__bases__, type(cls)))
        definitions = self._modules.sources[file].classes_named(cls.__qualname__)
        variables: dict[str, object] = {}
        for name, member in vars(cls).items():
            # Python keeps values of its own under private names.
            is_users = name[0] != "_" or any((name,) in each.uses for each in definitions)
            if isinstance(member, FunctionType) and _is_written_in(member, cls):
                variables |= closure(member)
            elif is_users and name[:2] != "__" and not callable(member):
                self._add_variable((cls.__name__, name), member, file)
            elif callable(member) or hasattr(type(member), "__get__") or name[:2] != "__":
                self._add_code(member, file)
        self._add_source(cls.__qualname__, definitions, file, namespace_of(cls), variables)

    def _visit_function(self, function: FunctionType, file: str) -> None:
        code, variables = function.__code__, closure(function)
        definitions = self._modules.sources[file].functions_at(code.co_firstlineno)
        if code.co_filename.startswith("<") or not definitions:
            raise UnknownCodeError
        if code.co_name == "<lambda>":  # as in `lambda seed, name=name: ...`
            variables |= defaults(function)
        self._add_source(code.co_qualname, definitions, file, function.__globals__, variables)

    def _add_source(
        self,
        name: str,
        definitions: list[Definition],
        file: str,
        namespace: Mapping[str, object],
        variables: Mapping[str, object],
    ) -> None:
        """Add the text, and what its names mean today, which a patch or a registry can decide."""
        is_top_level = "<" not in name
        if is_top_level:
            # By name, so that both sides of an `if sys.version_info` count on every Python.
            self._modules.use(file, (name.partition(".")[0],))
        for definition in definitions:
            uses = {_narrowed(each, variables): each for each in definition.uses}
            if not is_top_level:
                in_module = (each for each in uses if not each or each[0] not in variables)
                self._modules.add(file, definition, in_module)
            for dotted, written in uses.items():
                if not dotted or dotted[0] in definition.imports or dotted[-1] in _ABOUT_THE_FILE:
                    continue
                value = variables.get(dotted[0], namespace.get(dotted[0]))
                value, rest = self._in_module(value, dotted[1:], file)
                if value is not None and written in definition.reads:
                    self._add_variable(dotted, value, file)
                    self._add_attribute(dotted, value, rest, file)

    def _in_module(self, value: object, names: Dotted, caller: str) -> tuple[object, Dotted]:
        """The value of a module's attribute, if the module counts, and the names after it."""
        while isinstance(value, ModuleType):
            file = file_of(value)
            if self._modules.counts(file, caller):
                self._modules.use(file, names)
            elif origin(file) not in FRAMEWORKS:
                return None, ()
            if not names:
                return None, ()
            # A package may import its attributes on demand, and fail or warn when it does.
            module, value = value, None
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                value = getattr(module, names[0])
            names = names[1:]
        return value, names

    def _add_variable(self, dotted: Dotted, value: object, file: str) -> None:
        """Add the code that a value holds, and the value unless it may be a cache or a state."""
        is_plain = isinstance(value, int | float | str) and not isinstance(value, Enum)
        if not is_plain:
            self._add_code(value, file)
        is_table = isinstance(value, dict | tuple | list | set | np.ndarray | SimpleNamespace)
        if is_plain or (origin(file) == OWN and (is_table or is_dataclass(type(value)))):
            self._variables.append((dotted, value))

    def _add_attribute(self, dotted: Dotted, value: object, names: Dotted, file: str) -> None:
        """Add what is read from an object of the user's, as in `SETTINGS.window`."""
        for name in names:
            if origin(file_of(type(value))) != OWN or name not in (held := attributes(value)):
                return
            self._add_variable(dotted, value := held[name], file)


def _is_written_in(method: FunctionType, cls: type) -> bool:
    """Whether the class's own text holds the method, or Python made it, as for a dataclass."""
    is_made = getattr(inspect.unwrap(method), "__code__", method.__code__).co_filename[0] == "<"
    return is_made or method.__code__.co_qualname.startswith(f"{cls.__qualname__}.")


def _narrowed(dotted: Dotted, variables: Mapping[str, object]) -> Dotted:
    """Fill in the name in `getattr(models, name)`, if a closure holds it."""
    if not variables:
        return dotted
    known = (variables.get(it[1:]) if it[0] == VARIABLE else it for it in dotted)
    return tuple(
        new if isinstance(new, str) else old for old, new in zip(dotted, known, strict=True)
    )
