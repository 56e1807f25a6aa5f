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
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from types import FunctionType, ModuleType

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.digest_modules import ModuleWalk
from pytest_tadeval.detectors.digest_objects import (
    Code,
    closure,
    defaults,
    file_of,
    namespace_of,
    parts,
    spelled,
)
from pytest_tadeval.detectors.digest_origins import FRAMEWORKS, OWN, UnknownCodeError, origin
from pytest_tadeval.detectors.digest_syntax import VARIABLE, Definition, Dotted
from pytest_tadeval.detectors.generators import seeded_globals
from pytest_tadeval.detectors.recipe import Recipe

_ABOUT_THE_FILE = ("__file__", "__name__", "__package__", "__doc__", "__version__")


def code_digest(recipe: Recipe, points: Points) -> str:
    """Return the digest, or "" if the code cannot be known. The detector is built, but not run.

    >>> from river.anomaly import HalfSpaceTrees
    >>> def of(detector):
    ...     return code_digest(Recipe.of(detector), Points.of("synthetic/spikes"))
    >>> of(HalfSpaceTrees(n_trees=5)) == of(HalfSpaceTrees(5)) != of(HalfSpaceTrees(6))
    True
    """
    facts, _ = _walked(recipe, points)
    return hashlib.sha256(ascii(sorted(facts)).encode()).hexdigest()[:12] if facts else ""


def names_chance(recipe: Recipe, points: Points) -> bool:
    """Whether the detector's own source speaks of random numbers, seeds or hash()."""
    return _walked(recipe, points)[1]


def _walked(recipe: Recipe, points: Points) -> tuple[set[str], bool]:
    with seeded_globals(0), recipe.snapshot.restored():
        detector = recipe.build(points, 0).detector
        adapter = recipe.adapter(detector)
        walk = _ObjectWalk()
        try:
            walk.add_detector(detector)
            walk.add_values("factory", recipe.source if recipe.kind == "factory" else None)
            walk.add_code(adapter and adapter.connect, "")
            return walk.facts(), walk.names_chance
        except (UnknownCodeError, OSError, SyntaxError, RecursionError):
            return set(), False


class _ObjectWalk:
    def __init__(self) -> None:
        self._modules = ModuleWalk()
        self._attributes: set[tuple[Dotted, str]] = set()
        self._variables: set[tuple[Dotted, str]] = set()
        self._tables: list[tuple[Dotted, object]] = []
        self._seen: set[Code] = set()
        self._pending: list[tuple[Code, str]] = []
        """Code to visit, each with the file that refers to it."""

    @property
    def names_chance(self) -> bool:
        return self._modules.names_chance

    def add_detector(self, detector: object) -> None:
        """Add it, and let the libraries that it is made of count."""
        for code in self.add_values("detector", detector):
            for each in code.__mro__ if isinstance(code, type) else [code]:
                self._modules.libraries.add(origin(file_of(each)))
            if isinstance(code, FunctionType):
                self._modules.entry_files.add(file_of(code))

    def add_values(self, name: str, root: object) -> set[Code]:
        """Add the parameters of an object and its parts. Return their classes and functions."""
        found = set()
        for path, part in parts(root, name):
            self._attributes.add((path, spelled(part)))
            found.add(part if isinstance(part, Code) else type(part))
        self._pending.extend((code, "") for code in found)
        return found

    def add_code(self, root: object, caller: str) -> None:
        """Add the code that an object is or holds. Its data may be a cache, and is left out."""
        for _, part in parts(root, ""):
            self._pending.append((part if isinstance(part, Code) else type(part), caller))

    def facts(self) -> set[str]:
        modules = self._modules
        while self._pending:
            code, caller = self._pending.pop()
            file = file_of(code)
            if code not in self._seen and modules.counts(file, caller, isinstance(code, type)):
                self._seen.add(code)
                self._visit(code, file)
        modules.finish()
        values = [it for it in self._variables if it[0][-1] not in modules.volatile_names]
        changing = modules.volatile_names | modules.filled
        for name, table in self._tables:
            if changing.isdisjoint(name):
                values += (((*name, *path), spelled(part)) for path, part in parts(table, ""))
        return modules.facts | {
            f"{'.'.join(filter(None, path))} = {text}"
            for path, text in (*self._attributes, *values)
            if text and (modules.volatile_attributes.isdisjoint(path) or "shape" in path)
        }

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
        variables: dict[str, object] = {}
        for name, member in vars(cls).items():
            if isinstance(member, FunctionType) and _is_written_in(member, cls):
                variables |= closure(member)
            elif not name.startswith("_") and not callable(member):
                self._add_variable((cls.__name__, name), member, file)
            elif callable(member) or hasattr(type(member), "__get__") or name[:2] != "__":
                self.add_code(member, file)  # no values, as Python keeps its own under such names
        definitions = self._modules.sources[file].classes_named(cls.__qualname__)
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
                if isinstance(value, ModuleType):
                    value = self._in_module(value, dotted[1:], file)
                if value is not None and written in definition.reads:
                    self._add_variable(dotted, value, file)

    def _in_module(self, value: object, names: Dotted, caller: str) -> object:
        """The value of a module's attribute, if the module counts."""
        while isinstance(value, ModuleType):
            file = file_of(value)
            if self._modules.counts(file, caller):
                self._modules.use(file, names)
            elif origin(file) not in FRAMEWORKS:
                return None
            if not names:
                return None
            # A package may import its attributes on demand, and fail or warn when it does.
            module, value = value, None
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                value = getattr(module, names[0])
            names = names[1:]
        return value

    def _add_variable(self, dotted: Dotted, value: object, file: str) -> None:
        if isinstance(value, int | float | str) and not isinstance(value, Enum):
            self._variables.add((dotted, spelled(value)))
            return
        self.add_code(value, file)
        if isinstance(value, dict | tuple) and origin(file) == OWN:  # settings from a file, say
            self._tables.append((dotted, value))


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
