"""Keep coverage from slowing down work whose code other tests reach too."""

import sys
from contextlib import contextmanager


@contextmanager
def untraced():
    """Pause coverage, if it is measuring."""
    coverage = sys.modules.get("coverage")
    if tracer := coverage and coverage.Coverage.current():
        tracer.stop()
    try:
        yield
    finally:
        if tracer:
            tracer.start()
