"""PyTorch's global generators, and modules that map the points to their scores."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pytest_tadeval.detectors.adapter import Batch, Library, comes_from, has_methods


@contextmanager
def _seeded(seed: int) -> Iterator[Callable[[], object]]:
    torch = sys.modules["torch"]
    # Asking for a device's state would start the device.
    devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)

    def position() -> object:
        states = [torch.get_rng_state(), *map(torch.cuda.get_rng_state, devices)]
        return [state.numpy().tobytes() for state in states]

    with torch.random.fork_rng(devices=list(devices)):
        torch.manual_seed(seed)
        yield position


def _connect(module: Any) -> Batch:
    torch = sys.modules["torch"]
    weights = (it for it in [*module.parameters(), *module.buffers()] if it.is_floating_point())
    like = next(weights, torch.empty(0))

    def score(X: Any) -> Any:
        with torch.no_grad():
            return module(torch.as_tensor(X).to(like))

    def fit(X: Any) -> None:
        module.fit(torch.as_tensor(X).to(like))

    return Batch(score, fit if has_methods(module, "fit") else None)


def _accepts(detector: object) -> bool:
    is_module = comes_from(detector, "torch") and has_methods(detector, "forward", "parameters")
    # A class with a __call__ of its own is a plain function.
    return is_module and type(detector).__call__ is sys.modules["torch"].nn.Module.__call__


TORCH = Library(
    "torch",
    _accepts,
    _connect,
    trained=lambda module: None if has_methods(module, "fit") else True,
    seeded=_seeded,
)
