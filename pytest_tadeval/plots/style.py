"""The look that all figures share. They are built as plain lists and dicts, without plotly."""

import re
from typing import Any

from pytest_tadeval.errors import TadError
from pytest_tadeval.wording import printable

Json = dict[str, Any]

# The background is transparent, and these colours can be read on light and on dark pages.
GREY, BLUE, RED, GREEN, PURPLE = "#8590a2", "#3b82e0", "#e5484d", "#14a08c", "#9a6be0"
AMBER = "#e0a020"
DOTTED = {"color": GREY, "width": 1.5, "dash": "2px,3px"}

_FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Helvetica, Arial, sans-serif'


def faded(colour: str, opacity: float) -> str:
    """Return a hexadecimal colour as a translucent one.

    >>> faded("#ff8000", 0.5)
    'rgba(255,128,0,0.5)'
    """
    return "rgba({},{},{},{})".format(*bytes.fromhex(colour[1:]), opacity)


_AXIS = {
    "gridcolor": faded(GREY, 0.16),
    "zeroline": False,
    "ticklabelstandoff": 4,
    "exponentformat": "SI",
    "title": {"standoff": 4, "font": {"size": 11}},
}
LAYOUT: Json = {
    "template": {"layout": {"font": {"family": _FONT, "size": 11}, "xaxis": _AXIS, "yaxis": _AXIS}},
    "font": {"color": "#737c8a"},
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "modebar": {"bgcolor": "rgba(0,0,0,0)", "color": GREY, "activecolor": BLUE},
    "showlegend": False,
    "hoverlabel": {"bgcolor": "#fff", "bordercolor": GREY, "font": {"color": "#1c2330"}},
}


def plain(text: str) -> str:
    """Escape a name, because plotly reads tags, entities, %{templates} and $TeX$ in any text.

    >>> plain("<b>$5")
    '&#60;b&#62;&#36;5'
    """
    return re.sub(r"[<>&$]|%(?={)", lambda match: f"&#{ord(match[0])};", printable(text))


def plotly_figure(figure: Json) -> Any:
    """Return the figure as plotly's own object, for a notebook.

    >>> plotly_figure({"data": [{"y": [1, 2]}], "layout": LAYOUT}).data[0].y
    (1, 2)
    """
    try:
        from plotly.graph_objects import Figure
    except ImportError:
        raise TadError("A plot needs plotly: install the extra `report`.") from None
    return Figure(figure)
