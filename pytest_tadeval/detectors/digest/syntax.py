"""Read a Python file: what it says, and which names, imports and strings it uses."""

import ast
import hashlib
import warnings
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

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
        self.imports: dict[str, set[str]] = defaultdict(set)
        """The meanings of each name that an import binds, such as {"c": {"..a.b.c"}}."""
        self.names: set[str] = set()
        self.strings: set[str] = set()
        with warnings.catch_warnings(action="ignore"):
            self.checksum = checksum(self._text(ast.parse(file.read_bytes() if stamp else "")))

    def _text(self, node: object) -> str:
        """Spell a node. `ast.dump` and `ast.unparse` differ between versions of Python."""
        if isinstance(node, list):
            return ",".join(filter(None, [self._text(each) for each in node]))
        if not isinstance(node, ast.AST):
            return ascii(node)
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name):
                self.names.add(name)
            case ast.Constant(value=str(text)):
                self.strings.add(text)
            case ast.Expr(ast.Constant()) | ast.Assign([ast.Name("__all__" | "__version__")]):
                return ""
            case ast.JoinedStr(values=parts):
                # Versions of Python cut the constant text of an f-string into different pieces.
                pattern = "".join(
                    str(it.value) if type(it) is ast.Constant else "*" for it in parts
                )
                self.strings.add(pattern)
                computed = [it for it in parts if type(it) is not ast.Constant]
                return f"f{pattern!a}({self._text(computed)})"
            case ast.Call(
                ast.Name("import_module") | ast.Attribute(attr="import_module"),
                [
                    ast.Constant(str(name))
                    | ast.JoinedStr([ast.Constant(str(name)), *_])
                    | ast.BinOp(ast.Constant(str(name))),
                    *_,
                ],
            ):
                # The end of the name may be computed, so all of the package before it counts.
                self.imports["*"].add(name.rpartition(".")[0] or name)
            case ast.Import(names=aliases):
                for it in aliases:
                    # `import a.b` binds the name `a`, and so gives all of that package.
                    target = it.name if it.asname else it.name.partition(".")[0]
                    self.imports[it.asname or target].add(target)
                return ""
            case ast.ImportFrom(module=module, names=aliases, level=level):
                start = "." * level + (f"{module}." if module else "")
                for it in aliases:
                    self.imports[it.asname or it.name].add(start + it.name.strip("*"))
                return ""
        # A dataclass may act on the annotations of its fields.
        ignored = () if isinstance(node, ast.AnnAssign) and node.simple else _IGNORED_FIELDS
        fields = [
            f"{name}={self._text(value)}"
            for name, value in ast.iter_fields(node)
            if name not in ignored and value not in (None, [])
        ]
        return f"{type(node).__name__}({';'.join(fields)})"
