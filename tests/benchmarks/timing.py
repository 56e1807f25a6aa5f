"""What every benchmark measures with."""

import time
import tracemalloc


def fastest(call, *, budget=1.0, least=3, clock=time.process_time):
    """Seconds of the fastest call, of at least `least` and as many more as fit the budget."""
    times = []
    while len(times) < least or sum(times) < budget:
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def peak_bytes(call):
    """The most memory that the call held at once, beyond what was held before it."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
