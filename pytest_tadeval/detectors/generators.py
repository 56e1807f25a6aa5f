"""Random generators: seed them, see whether they were used, and lend the global ones to a run."""

import copy
import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from pytest_tadeval.detectors.adapter import libraries

GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
# The generators behind `random` and `np.random`, and those modules, which can stand in for them.
GLOBALS: tuple[Any, ...] = (vars(random)["_inst"], np.random.mtrand._rand, random, np.random)

# Threads share the generators, so runs in one process take turns. A run may start another.
_TURN = threading.RLock()
_turn_takers: list[int] = []


@contextmanager
def seeded_globals(seed: int) -> Iterator[Callable[[], bool]]:
    """Seed the global generators for a block, and give it a test of whether they were used.

    >>> with seeded_globals(0) as drew:
    ...     drew(), round(np.random.rand(), 2), drew()
    (False, 0.55, True)
    """
    with _TURN, _other_threads_kept_off(), ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        state = _listed(np.random.get_state(legacy=False))
        restore.callback(np.random.set_state, state)
        random.seed(seed)
        np.random.seed(seed)
        others = [restore.enter_context(seeded(seed)) for seeded in imported_generators()]
        start = [_just_seeded(seed, state["bit_generator"]), *(read() for read in others)]
        yield lambda: [read() for read in (_positions, *others)] != start


def _positions() -> object:
    return position(random), position(np.random)


@lru_cache(maxsize=64)
def _just_seeded(seed: int, bit_generator: str) -> object:
    """Call it right after seeding. Reading numpy's state takes 30 times as long as seeding it."""
    return _positions()


def _listed(state: dict[str, Any]) -> dict[str, Any]:
    """numpy restores a state 30 times as fast from lists as from arrays."""
    return state | {"state": {key: np.asarray(it).tolist() for key, it in state["state"].items()}}


def imported_generators() -> list[Callable[[int], Any]]:
    """Return a way to seed the global generators of each library that has been imported."""
    return [it.seeded for it in libraries() if it.seeded and sys.modules.get(it.name)]


@contextmanager
def _other_threads_kept_off() -> Iterator[None]:
    """Send what other threads draw from `random` to a spare generator.

    A Dask worker runs its tasks beside threads that draw for their own ends, at any moment.
    """
    if threading.current_thread() is threading.main_thread():
        yield
        return
    spare = random.Random()
    functions = {name: getattr(random, name) for name in random.__all__ if hasattr(spare, name)}

    def draw(name: str, *args: object, **kwargs: object) -> object:
        has_turn = _turn_takers[-1:] in ([], [threading.get_ident()])
        return (functions[name] if has_turn else getattr(spare, name))(*args, **kwargs)

    _turn_takers.append(threading.get_ident())
    vars(random).update({name: partial(draw, name) for name in functions})
    try:
        yield
    finally:
        vars(random).update(functions)
        _turn_takers.pop()


def global_generator(index: int) -> object:
    return GLOBALS[index]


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
