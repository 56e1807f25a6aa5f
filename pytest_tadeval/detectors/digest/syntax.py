"""Read a Python file: what it says, and which names, imports and strings it uses."""

import ast
import hashlib
import re
import warnings
from functools import lru_cache
from pathlib import Path

# A name and the attributes that are taken from it, such as ("np", "linalg", "norm").
Dotted = tuple[str, ...]

_IGNORED_FIELDS = {"annotation", "ctx", "kind", "returns", "type_comment", "type_params"}


def checksum(content: object) -> str:
    """Return a checksum of a text, or of a list of texts."""
    return hashlib.sha256(ascii(content).encode()).hexdigest()


def stamp_of(file: Path) -> object:
    """Return a value that changes when the file does, or None if there is no such file."""
    return ((status := file.stat()).st_mtime_ns, status.st_size) if file.is_file() else None


@lru_cache(maxsize=4096)
class Source:
    """A file's syntax. It is parsed again only if the file's `stamp` has changed.

    Its checksum leaves out comments, docstrings, most annotations, layout and line ends. It also
    leaves out imports, `__all__` and `__version__`, so that a package can export another model.
    """

    def __init__(self, file: Path, stamp: object) -> None:
        self.imports: dict[str, set[str]] = {}
        """The meanings of each name that an import binds, such as {"c": {"..a.b.c"}}."""
        self.uses: set[Dotted] = set()
        self.strings: set[str] = set()
        with warnings.catch_warnings(action="ignore"):
            self.checksum = checksum(self._text(ast.parse(file.read_bytes() if stamp else "")))

    def _text(self, node: object) -> str:
        """Spell a node. `ast.dump` and `ast.unparse` differ between versions of Python."""
        if isinstance(node, list):
            return ",".join(filter(None, [self._text(each) for each in node]))
        if not isinstance(node, ast.AST):
            return ascii(node)
        if dotted := _dotted(node):
            self.uses.add(dotted)
            return ".".join(dotted)
        match node:
            case ast.Constant(value=str(text)):
                self.strings.add(text)
            case ast.Expr(ast.Constant()) | ast.Assign([ast.Name("__all__" | "__version__")]):
                return ""
            case ast.JoinedStr(values=parts):
                # Versions of Python cut the constant text of an f-string into different pieces.
                self.strings.add(_pattern(node))
                computed = [part for part in parts if not isinstance(part, ast.Constant)]
                return f"f{_pattern(node)!a}({self._text(computed)})"
            case ast.Import() | ast.ImportFrom():
                for name, target in _bindings(node):
                    self.imports.setdefault(name, set()).add(target)
                return ""
            case ast.Call(func=called, args=[given, *_]) if "import_module" in _dotted(called):
                # If the module's name is computed, all of the package that holds it counts.
                target = re.sub(r"\w*\*.*", "", _pattern(given)) or "."
                self.imports.setdefault("import_module()", set()).add(target)
                self.uses.add(("import_module()",))
        # A dataclass may act on the annotations of its fields.
        ignored = () if isinstance(node, ast.AnnAssign) and node.simple else _IGNORED_FIELDS
        # The files that a test function names are its data, so its strings are not kept.
        is_test = isinstance(node, ast.FunctionDef) and node.name.startswith("test")
        kept, self.strings = self.strings, set() if is_test else self.strings
        fields = [
            f"{name}={self._text(value)}"
            for name, value in ast.iter_fields(node)
            if name not in ignored and value not in (None, [])
        ]
        self.strings = kept
        return f"{type(node).__name__}({';'.join(fields)})"


def _bindings(node: ast.Import | ast.ImportFrom) -> list[tuple[str, str]]:
    if isinstance(node, ast.ImportFrom):
        start = "." * node.level + (f"{node.module}." if node.module else "")
        return [(it.asname or it.name, start + it.name.strip("*")) for it in node.names]
    # `import a.b` binds the name `a` too.
    packages = [it.name.partition(".")[0] for it in node.names if not it.asname]
    return [(it.asname or it.name, it.name) for it in node.names] + [(it, it) for it in packages]


def _dotted(node: ast.AST) -> Dotted:
    """Return the names of an expression that is only a name and its attributes, or else ()."""
    if isinstance(node, ast.Attribute) and (start := _dotted(node.value)):
        return (*start, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else ()


def _pattern(node: ast.expr) -> str:
    """Return the text that an expression gives, with "*" for each part that is computed."""
    match node:
        case ast.JoinedStr(values=parts):
            return "".join(map(_pattern, parts))
        case ast.BinOp(left=left, right=right):
            return _pattern(left) + _pattern(right)
    return str(node.value) if isinstance(node, ast.Constant) else "*"
