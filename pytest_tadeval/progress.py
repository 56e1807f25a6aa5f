"""Progress bars for slow work, drawn only where a person watches."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TextIO, TypeVar

Item = TypeVar("Item")

DELAY_SECONDS = 1.0

terminal: TextIO | None = None
"""The real terminal, while pytest captures `sys.stderr`."""
log: TextIO | None = None
"""The real standard error at those times, be it a terminal or not."""


def tell(message: str) -> None:
    """Say something at once that cannot wait for the end of the session."""
    print(f"\n{message}", file=log or sys.stderr, flush=True)


def bar(description: str, total: int, unit: str, items: Iterable[Any] | None = None) -> Any:
    """A tqdm bar that shows after a moment and leaves no trace, or None without a terminal."""
    screen = terminal or sys.stderr
    if not (screen and screen.isatty()):
        return None
    from tqdm import tqdm

    looks: dict[str, Any] = {"unit": unit, "unit_scale": unit == "B", "dynamic_ncols": True}
    return tqdm(items, description, total, leave=False, file=screen, delay=DELAY_SECONDS, **looks)


def counted(items: Iterable[Item], description: str, total: int, unit: str) -> Iterator[Item]:
    """The items, under a bar if there are several."""
    shown = bar(description, total, unit, items) if total > 1 else None
    return iter(items if shown is None else shown)
