"""Build a page as one file that works offline, with its styles, its scripts and plotly inside."""

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from pytest_tadeval.reports.causes import tone
from pytest_tadeval.verdict.explain.failure import sentence
from pytest_tadeval.wording import count, printable

# This runs before anything is drawn, so the version for viewers without scripts never flashes up.
_OPENING = 'document.documentElement.className = "live";'


def page(template: str, scripts: Sequence[str], *, plotly: bool, **content: Any) -> str:
    """Fill a template. The page loads nothing, and runs no script but its own.

    >>> page("history", [], plotly=False, title="Empty", checks=[]).splitlines()[0]
    '<!doctype html>'
    """
    from jinja2 import Environment, FunctionLoader, StrictUndefined
    from plotly.offline import get_plotlyjs

    own = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in ("page", *scripts))])
    closing = [get_plotlyjs(), own] if plotly else [own]
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "printable": printable,
        "breakable": _breakable,
        "count": count,
        "sentence": sentence,
        "tone": tone,
    }
    return environment.get_template(f"{template}.html.jinja").render(
        opening=_OPENING,
        closing=closing,
        allowed=" ".join(f"'sha256-{_digest(script)}'" for script in (_OPENING, *closing)),
        **content,
    )


def _breakable(name: str) -> str:
    """Return a name as markup in which a line may break between the parts of a path."""
    from markupsafe import Markup

    return Markup("<wbr>").join(re.split(r"(?<=/)|(?<=::)|(?=\[)", printable(name)))


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
