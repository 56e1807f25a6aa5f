"""Random generators: seed them, see whether they were used, and lend the global ones to a run."""

import copy
import pickle
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)

# Threads share the generators, so runs in one process take turns. A run may start another.
_TURN = threading.RLock()


@contextmanager
def seeded_globals(seed: int) -> Iterator[Callable[[], bool]]:
    """Seed `random` and `np.random` for a block, and give it a test of whether they were used.

    >>> with seeded_globals(0) as drew:
    ...     drew(), round(np.random.rand(), 2), drew()
    (False, 0.55, True)
    """
    with _TURN:
        python_state, numpy_state = random.getstate(), np.random.get_state(legacy=False)
        try:
            random.seed(seed)
            np.random.seed(seed)
            start = position(random), position(np.random)
            yield lambda: (position(random), position(np.random)) != start
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def seed_generator(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        bits: Any = generator.bit_generator
        bits.state = type(bits)(seed).state
    else:
        generator.seed(seed)


def position(generator: Any) -> object:
    """Return a value that changes with every draw."""
    if isinstance(generator, np.random.Generator):
        return pickle.dumps(generator.bit_generator.state)
    if isinstance(generator, random.SystemRandom):
        return object()
    if hasattr(generator, "getstate"):
        return generator.getstate()
    return pickle.dumps(generator.get_state(legacy=False))


def first_position(generator: Any, seed: int) -> object:
    """Return the position that a generator of this kind has when it is just seeded."""
    twin = type(generator)() if isinstance(generator, random.Random) else copy.deepcopy(generator)
    seed_generator(twin, seed)
    return position(twin)
