"""Keep the cost of a detector's calls independent of how deep the caller's stack is.

CPython keeps frames in chunks of 16 kB, and maps and unmaps a chunk for each call that crosses the
end of one. A loop that happens to lie there runs up to 20 times slower, in every run at that depth.
"""

from collections.abc import Callable
from typing import TypeVar

Returned = TypeVar("Returned")


def with_stack_room(call: Callable[[], Returned]) -> Returned:
    """Call a function from a new chunk, with room for some hundred frames.

    >>> with_stack_room(list)
    []
    """
    return call()


# A frame of just over 64 kB gets a chunk of 128 kB. Its slots are never touched.
with_stack_room.__code__ = with_stack_room.__code__.replace(co_stacksize=8192)
