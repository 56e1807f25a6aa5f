"""Read a Python file as definitions: what each one says, and which names it uses.

A checksum is of the syntax tree without docstrings and annotations, so comments, layout, line
ends and the version of Python do not change it.
"""

from __future__ import annotations

import ast
import hashlib
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

Dotted = tuple[str, ...]
"""A name and the attributes taken from it. The empty one stands for the whole module."""

VARIABLE = "$"
"""Marks an attribute that a variable names: `getattr(models, name)` is ("models", "$name")."""

Target = TypeVar("Target", bound=ast.expr)

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NO_EFFECT = {"annotation", "ctx", "kind", "returns", "type_comment", "type_params"}
_ADDING = {"add", "append", "setdefault"}
_CHANGING = {*_ADDING, "update", "extend", "pop", "popitem", "clear"}
# What these give differs between two runs, or two machines, with the same code.
_VOLATILE = {
    *("time", "time_ns", "perf_counter", "monotonic", "process_time", "now", "utcnow", "today"),
    *("uuid1", "uuid4", "urandom", "id", "hash", "getpid", "empty", "empty_like"),
    *("cpu_count", "gethostname", "python_version", "version", "system", "find_spec"),
}
_VOLATILE_VALUES = {"platform", "version_info", "__version__"}
_OS_NAME = ("os", "name")
_SHARED = re.compile(r"^(_*[A-Z]|cls$|type\()|__class__$")  # what outlives a detector, by its name
_CHANCE = re.compile(r"[Rr]andom|rng|seed|shuffle|\b(rand|randn|randint|choice|hash)\b")


class Import(NamedTuple):
    """What an import binds: `from ..a.b import c` is (2, ("a", "b"), ("c",))."""

    level: int
    module: Dotted
    names: Dotted


class Definition:
    """One statement or lambda.

    >>> spelled = Definition(ast.parse("def f(x: int): 'Twice.'; return 2 * (np.abs(x))"))
    >>> spelled.checksum == Definition(ast.parse("def f(x): return 2*np.abs(x)")).checksum
    True
    >>> spelled.uses
    {('np', 'abs')}
    """

    def __init__(self, node: ast.AST) -> None:
        self.uses: set[Dotted] = set()
        self.reads: set[Dotted] = set()
        """The uses that do more than add to a container or look for a key in it."""
        self.imports: dict[str, list[Import]] = defaultdict(list)
        """By the name that they bind, and under "" those that `import_module` makes."""
        self.volatile: set[str] = set()
        """The attributes that it sets from a clock, a counter or the like."""
        self.changed: set[str] = set()
        """The names of what its functions change, such as caches, registries and counters."""
        self._has_function = False
        self._not_read: set[ast.AST] = set()
        text = self._text(node, frozenset())
        self.checksum = hashlib.sha256(text.encode()).hexdigest()
        if not self._has_function:
            self.changed.clear()  # it runs once, on import
        self.names_chance = bool(_CHANCE.search(text))

    def _text(self, node: object, local: frozenset[str]) -> str:
        if isinstance(node, list):
            return ",".join([self._text(each, local) for each in node if not _is_docstring(each)])
        if not isinstance(node, ast.AST):
            return ascii(node)
        if isinstance(node, ast.JoinedStr):
            # Versions of Python cut an f-string's constant text into different pieces.
            parts = (it.value if isinstance(it, ast.Constant) else it for it in node.values)
            return f"f<{','.join(self._text(it, local) for part in parts for it in _pieces(part))}>"
        if dotted := _dotted(node):
            for used in [dotted] + [(it[1:],) for it in dotted if it[0] == VARIABLE]:
                if used[0] not in local:
                    self._use(used, is_read=node not in self._not_read)
            if _is_stored(node) and dotted[0] not in local - {"cls"}:
                self.changed.add(dotted[-1])
            return ".".join(dotted).encode("unicode_escape").decode()
        self._note(node)
        inner = local
        if isinstance(node, ast.ClassDef) and node.name.startswith("Test"):
            node = copy(node)  # its factories do not depend on its tests
            node.body = [it for it in node.body if not getattr(it, "name", "").startswith("test")]
        if isinstance(node, (*_FUNCTIONS, ast.Lambda)):
            self._has_function = True
            inner |= {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        fields = [
            f"{name}={self._text(value, inner if name == 'body' else local)}"
            for name in node._fields
            if name not in _NO_EFFECT and (value := getattr(node, name, None)) not in (None, [])
        ]
        return f"{type(node).__name__}({';'.join(fields)})"

    def _use(self, dotted: Dotted, *, is_read: bool) -> None:
        dotted = () if dotted[0] in ("globals", "eval") else dotted
        self.uses.add(dotted)
        if is_read:
            self.reads.add(dotted)

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                for name, target in _imports(node):
                    self.imports[name].append(target)
            case ast.Subscript(value=held, ctx=ast.Store() | ast.Del()):
                self._not_read.add(held)
                self.changed.update(_dotted(held)[-1:])
            case ast.Subscript(value=held) if _dotted(held) == ("sys", "modules"):
                self._use(("globals",), is_read=True)
            case ast.Call(func=ast.Attribute(value=held, attr=name)) if name in _CHANGING:
                self.changed.update(
                    _dotted(held.value if isinstance(held, ast.Subscript) else held)[-1:]
                )
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[held]):
                self._not_read.add(held)
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr=name) as held)) if name in _ADDING:
                self._not_read.add(held)
            case ast.Assign() | ast.AnnAssign():
                self.volatile.update(it.attr for it in _volatile_targets(node, ast.Attribute))
            case ast.AugAssign(target=ast.Attribute(value=owner, attr=name)):
                if _SHARED.search(ast.unparse(owner)):
                    self.volatile.add(name)
            case ast.Nonlocal(names=names):
                self.changed.update(names)
            case ast.Call(func=called, args=[name, *_]):
                if _dotted(called)[-1:] in (("import_module",), ("__import__",)):
                    self.imports[""].append(_computed_import(name))


class ParsedFile:
    """A file's top level: the statements and imports behind each of its names."""

    def __init__(self, content: bytes) -> None:
        with warnings.catch_warnings(action="ignore"):
            self._body = ast.parse(content).body
        self.statements: dict[str, list[ast.stmt]] = defaultdict(list)
        """Those that bind or may alter a name, and under "" those that may alter any."""
        self.imports: dict[str, list[Import]] = defaultdict(list)
        self.volatile: set[str] = set()
        """The names whose value is no constant."""
        self.definition = cache(Definition)
        self.functions_at = cache(self._functions_at)
        self._functions_in = cache(_functions_in)
        self.classes_named = cache(self._classes_named)
        for statement in self._body:
            if _is_for_a_script(statement):
                continue
            names = set(self._affected(statement))
            for node in ast.walk(statement) if b"global " in content else ():
                if isinstance(node, ast.Global):
                    names.update(node.names)
                    self.volatile.update(node.names)
            if _asks_the_machine(statement):
                self.volatile |= names
            for name in names:
                self.statements[name].append(statement)

    def _functions_at(self, line: int) -> list[Definition]:
        """The functions and lambdas that start on a line."""
        around = (it for it in self._body if _first_line(it) <= line <= (it.end_lineno or line))
        functions = (node for statement in around for node in self._functions_in(statement))
        return [self.definition(node) for node in functions if _first_line(node) == line]

    def _classes_named(self, qualified_name: str) -> list[Definition]:
        path = qualified_name.split(".")
        nodes: Iterable[ast.AST] = self.statements.get(path[0], ())
        if len(path) > 1 or not all(isinstance(node, ast.ClassDef) for node in nodes):
            nodes = (node for statement in nodes for node in ast.walk(statement))
        classes = (node for node in nodes if isinstance(node, ast.ClassDef))
        return [self.definition(node) for node in classes if node.name == path[-1]]

    def _affected(self, node: ast.AST) -> Iterator[str]:
        match node:
            case ast.Import() | ast.ImportFrom():
                for name, target in _imports(node):
                    self.imports[name].append(target)
            case ast.ClassDef():
                yield node.name
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield node.name
                for each in node.decorator_list:  # an overload of a singledispatch function
                    dotted = _dotted(each.func if isinstance(each, ast.Call) else each)
                    yield from dotted[:1] if dotted[1:] == ("register",) else ()
            case ast.Expr(value=ast.Call() as call):
                given = [it.id for it in call.args if isinstance(it, ast.Name)]
                is_method = isinstance(call.func, ast.Attribute)
                yield from [*given, *(_root(call.func) if is_method else ())] or [""]
            case ast.Name() | ast.Attribute() | ast.Subscript():
                yield from () if isinstance(node.ctx, ast.Load) else _root(node)
            case _:
                if isinstance(node, ast.Assign | ast.AnnAssign):
                    self.volatile.update(*map(_root, _volatile_targets(node, ast.expr)))
                for child in ast.iter_child_nodes(node):
                    yield from self._affected(child)


parsed = lru_cache(maxsize=2048)(ParsedFile)


def _functions_in(statement: ast.stmt) -> list[ast.stmt | ast.expr]:
    return [node for node in ast.walk(statement) if isinstance(node, (*_FUNCTIONS, ast.Lambda))]


def _is_for_a_script(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(test=ast.Compare(ops=[ast.Eq()]) as test, orelse=[]):
            return "'__main__'" in ast.dump(test)
    return False


def _asks_the_machine(statement: ast.stmt) -> bool:
    """Whether it sets names such as HAS_NUMBA."""
    if isinstance(statement, ast.Try):
        return any(isinstance(it, ast.Import | ast.ImportFrom) for it in ast.walk(statement))
    return isinstance(statement, ast.If) and _is_volatile(statement.test)


def _is_stored(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _pieces(part: object) -> list[object]:
    return list(part) if isinstance(part, str) else [part]


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _dotted(node: ast.AST) -> Dotted:
    """The names of an expression that is only a name and its attributes, or else ()."""
    match node:
        case ast.Name(id=name):
            return (name,)
        case ast.Attribute(value=owner, attr=name):
            pass
        case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Name(id=variable)]):
            name = VARIABLE + variable
        case _:
            return ()
    return (*start, name) if (start := _dotted(owner)) else ()


def _root(node: ast.AST) -> Dotted:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return _dotted(node)[:1]


def _volatile_targets(node: ast.Assign | ast.AnnAssign, kind: type[Target]) -> Iterator[Target]:
    for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
        targets, values = (getattr(each, "elts", [each]) for each in (target, node.value or target))
        if len(targets) != len(values):
            values = [node.value] * len(targets)
        pairs = zip(targets, values, strict=True)
        yield from (it for it, value in pairs if isinstance(it, kind) and _is_volatile(value))


def _is_volatile(value: ast.expr) -> bool:
    nodes = list(ast.walk(value))
    calls = [it for it in nodes if isinstance(it, ast.Call)]
    called = {name for it in calls for name in _dotted(it.func)[-1:]}
    if any(_dotted(it.func) == ("next",) and any(map(_dotted, it.args[:1])) for it in calls):
        return True  # a counter
    read = {name for it in nodes for name in _dotted(it)[-1:]}
    return bool(called & _VOLATILE or read & _VOLATILE_VALUES) or _OS_NAME in map(_dotted, nodes)


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Import]]:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            module = tuple(node.module.split(".")) if node.module else ()
            names = () if alias.name == "*" else (alias.name,)
            yield alias.asname or alias.name, Import(node.level, module, names)
        else:
            path = tuple(alias.name.split("."))
            yield alias.asname or path[0], Import(0, path if alias.asname else path[:1], ())


def _computed_import(name: ast.expr) -> Import:
    """The module that `import_module` is given, or the package in which it must lie."""
    if isinstance(name, ast.Constant):
        known = str(name.value)
    else:
        start = name.values[0] if isinstance(name, ast.JoinedStr) else getattr(name, "left", None)
        text = str(start.value) if isinstance(start, ast.Constant) else ""
        known = text[: text.rfind(".") + 1] or "."
    level = len(known) - len(known.lstrip("."))
    return Import(level, tuple(filter(None, known.split("."))), ())
