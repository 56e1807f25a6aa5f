"""Seed random generators, see whether they were used, and lend the global ones to a run."""

import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
# The generators behind `random` and `np.random`, and those modules, which can stand in for them.
GLOBALS: tuple[Any, ...] = (vars(random)["_inst"], np.random.mtrand._rand, random, np.random)

# Threads share the global generators, so the runs of one process take turns.
_TURN = threading.RLock()


@contextmanager
def seeded_globals(seed: int) -> Iterator[Callable[[], bool]]:
    """Seed the global generators for a block, and give it a test of whether they were used.

    The test draws from them itself, so it can be called only once, at the end of the block.

    >>> with seeded_globals(0) as drew:
    ...     round(np.random.rand(), 2), drew()
    (0.55, True)
    >>> with seeded_globals(0) as drew:
    ...     drew()
    False
    """
    with _TURN, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, _listed(np.random.get_state(legacy=False)))
        if torch := imported_torch():
            # Asking for the state of a device that has not been used would start it.
            devices = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
            restore.enter_context(torch.random.fork_rng(devices=range(devices)))
        seed_globals(seed)
        yield partial(_has_drawn, seed, torch)


def seed_globals(seed: int) -> None:
    """Seed the generators of `random`, numpy and PyTorch. Call it inside `seeded_globals`."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := imported_torch():
        # `manual_seed` seeds every kind of device, which is slow even if there is none.
        has_device = torch.cuda.is_available() or torch.backends.mps.is_available()
        (torch if has_device else torch.default_generator).manual_seed(seed)


def imported_torch() -> Any:
    """Return PyTorch if the user's code has imported it. We never import it ourselves."""
    return sys.modules.get("torch")


def _has_drawn(seed: int, torch: Any) -> bool:
    now = _next_draws(torch)
    seed_globals(seed)
    return now != _next_draws(torch)


def _next_draws(torch: Any) -> list[float]:
    """A draw shows where a generator is, and takes far less time than reading its state."""
    draws = [GLOBALS[0].random(), GLOBALS[1].random()]
    if torch:
        devices = ["cpu", "cuda"] if torch.cuda.is_initialized() else ["cpu"]
        draws += [torch.rand(1, device=device).item() for device in devices]
    return draws


def _listed(state: dict[str, Any]) -> dict[str, Any]:
    """numpy restores a state 30 times as fast from lists as from arrays."""
    return state | {"state": {key: np.asarray(it).tolist() for key, it in state["state"].items()}}


def global_generator(index: int) -> object:
    return GLOBALS[index]


def seed_generator(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        bits: Any = generator.bit_generator
        bits.state = type(bits)(seed).state
    else:
        generator.seed(seed)


def position(generator: object) -> object:
    """Return a value that changes with every draw."""
    if isinstance(generator, random.SystemRandom):
        return object()
    return generator.getstate() if isinstance(generator, random.Random) else pickle.dumps(generator)
