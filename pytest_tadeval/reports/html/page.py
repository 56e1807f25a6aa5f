"""A page in one file that works offline: its style, its scripts and plotly are all inside."""

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from pytest_tadeval.errors import TadError
from pytest_tadeval.plots.style import Json
from pytest_tadeval.wording import count, printable

# It runs before anything is drawn, and so the page never flashes its form without scripts.
_OPENING = 'document.documentElement.className = "live";'


class Chart(NamedTuple):
    heading: str
    note: str
    figure: Json


def chart_page(title: str, charts: Sequence[Chart]) -> str:
    """A page of charts, each drawn when it is scrolled into view.

    >>> "<h2>auroc</h2>" in chart_page("History", [Chart("auroc", "", {"data": []})])
    True
    """
    return page("charts", ["charts"], plotly=bool(charts), title=title, charts=charts)


def page(template: str, scripts: Sequence[str], *, plotly: bool, **content: Any) -> str:
    """Fill a template. The page loads nothing, and runs no script but its own.

    >>> page("charts", [], plotly=False, title="Empty", charts=[]).splitlines()[0]
    '<!doctype html>'
    """
    try:
        from jinja2 import Environment, FunctionLoader, StrictUndefined
        from plotly.offline import get_plotlyjs
    except ImportError:
        raise TadError("A page needs jinja2 and plotly: install the extra `report`.") from None

    own = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in ("page", *scripts))])
    closing = [get_plotlyjs(), own] if plotly else [own]
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "breakable": _breakable, "count": count}
    return environment.get_template(f"{template}.html.jinja").render(
        opening=_OPENING,
        closing=closing,
        allowed=" ".join(f"'sha256-{_digest(script)}'" for script in (_OPENING, *closing)),
        **content,
    )


def _breakable(name: str) -> str:
    """A long name as markup, in which a line may break between the parts of a path."""
    from markupsafe import Markup

    return Markup("<wbr>").join(re.split(r"(?<=/)|(?<=::)|(?=\[)", printable(name)))


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
