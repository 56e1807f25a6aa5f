"""Every small edit that fixed rules can make to the source of a detector."""

import ast
import copy
import importlib.util
from dataclasses import dataclass
from pathlib import Path

OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
COMPARISONS = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
}
_PAIRS = [
    ("min", "max"),
    ("amin", "amax"),
    ("argmin", "argmax"),
    ("minimum", "maximum"),
    ("mean", "median"),
    ("nanmean", "nanmedian"),
    ("std", "var"),
    ("any", "all"),
    ("floor", "ceil"),
    ("zeros", "ones"),
]
FUNCTIONS = dict(_PAIRS) | {second: first for first, second in _PAIRS} | {"sum": "max"}


@dataclass(frozen=True)
class Edit:
    """A change of one line. Lines count from 1, in the source as `read_source` gives it."""

    line: int
    before: str
    after: str

    def apply(self, source):
        lines = source.split("\n")
        lines[self.line - 1] = self.after
        return "\n".join(lines)

    @property
    def diff(self):
        return f"  - {self.before.strip()}\n  + {self.after.strip()}"


def read_source(module):
    """An installed module's code, with one line for each statement and no docstrings.

    Relative imports become absolute, so that a copy of the module runs in any folder.
    """
    spec = importlib.util.find_spec(module)
    tree = ast.parse(Path(spec.origin).read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            if ast.get_docstring(node):
                node.body = node.body[1:] or [ast.Pass()]
        elif isinstance(node, ast.ImportFrom) and node.level:
            relative = "." * node.level + (node.module or "")
            node.module, node.level = importlib.util.resolve_name(relative, spec.parent), 0
    return ast.unparse(tree) + "\n"


def edits_of(source, executed):
    """All edits of the lines in `executed`, and of the defaults and constants that those use."""
    lines = source.split("\n")
    edits = {}
    for root in _editable(ast.parse(source), executed):
        before = lines[root.lineno - 1]
        text = before.encode()  # The columns of a syntax tree count bytes.
        for changed in _variants(root):
            middle = ast.unparse(changed).encode()
            after = (text[: root.col_offset] + middle + text[root.end_col_offset :]).decode()
            if after != before:
                edits[Edit(root.lineno, before, after)] = None
    return sorted(edits, key=lambda edit: edit.line)


def _editable(tree, executed):
    """The simple statements, conditions, loop ranges and default values that take part in a run."""
    used = {
        getattr(node, "id", None) or node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Name | ast.Attribute) and node.lineno in executed
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef):
            for statement in node.body:
                names = {getattr(it, "id", "") for it in getattr(statement, "targets", ())}
                if names & used:
                    yield statement.value
        elif isinstance(node, ast.FunctionDef):
            if any(statement.lineno in executed for statement in node.body):
                yield from filter(None, node.args.defaults + node.args.kw_defaults)
        elif isinstance(node, ast.stmt) and node.lineno in executed:
            if isinstance(node, ast.If | ast.While):
                yield node.test
            elif isinstance(node, ast.For):
                yield node.iter
            elif node.lineno == node.end_lineno:
                yield node


def _variants(node):
    """Copies of a syntax tree, each with one node replaced."""
    yield from _replacements(node)
    for field, value in ast.iter_fields(node):
        if field == "annotation":
            continue
        if isinstance(value, ast.AST):
            for changed in _variants(value):
                yield _with(node, **{field: changed})
        elif isinstance(value, list):
            for i, item in enumerate(value):
                for changed in _variants(item) if isinstance(item, ast.AST) else ():
                    yield _with(node, **{field: [*value[:i], changed, *value[i + 1 :]]})


def _replacements(node):
    if type(node) in OPERATORS:
        yield OPERATORS[type(node)]()
    elif type(node) in COMPARISONS:
        yield from (comparison() for comparison in COMPARISONS[type(node)])
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
    elif isinstance(node, ast.BoolOp):
        yield from node.values
    elif isinstance(node, ast.Constant):
        yield from map(ast.Constant, _other_values(node.value))
    elif isinstance(node, ast.Call):
        yield from _other_calls(node)
    elif isinstance(node, ast.stmt):
        yield ast.Pass()


def _other_values(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, value - 1, *([2 * value, value // 2] if value > 2 else [])]
    if isinstance(value, float) and value:
        # Doubling a tiny guard such as 1e-12 hardly matters, so it also loses half its digits.
        return [2 * value, value / 2, 0.0, *([value**0.5] if value < 1e-3 else [])]
    return [1.0] if isinstance(value, float) else []


def _other_calls(call):
    """The call left out, made to a related function, or made without one of its keywords."""
    function = call.func
    if call.args and not isinstance(call.args[0], ast.Starred):
        yield call.args[0]
    elif isinstance(function, ast.Attribute):
        yield function.value
    field = "attr" if isinstance(function, ast.Attribute) else "id"
    if other := FUNCTIONS.get(getattr(function, field, None)):
        yield _with(call, func=_with(function, **{field: other}))
    for keyword in call.keywords:
        yield _with(call, keywords=[it for it in call.keywords if it is not keyword])


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
