"""PyTorch's modules, which score in `forward` or in a method such as `score`."""

from dataclasses import replace
from typing import Any

from pytest_tadeval.detectors.adapter import Batch, Library, comes_from, has_methods, package_of
from pytest_tadeval.detectors.generators import imported_torch
from pytest_tadeval.detectors.libraries.in_house import connect_class
from pytest_tadeval.detectors.methods import own_methods


def _accepts(detector: object) -> bool:
    if not comes_from(detector, "torch") or not has_methods(detector, "forward", "parameters"):
        return False
    # A class with nothing but a __call__ of the user's is a plain function.
    return package_of(type(detector).__call__) == "torch" or bool(own_methods(detector))


def _through_forward(module: Any) -> Batch:
    torch = imported_torch()
    weights = (it for it in [*module.parameters(), *module.buffers()] if it.is_floating_point())
    like = next(weights, torch.empty(0))

    def score(X: Any) -> Any:
        with torch.no_grad():
            return module(torch.as_tensor(X).to(like))

    def fit(X: Any) -> None:
        module.fit(torch.as_tensor(X).to(like))

    return Batch(score, fit if has_methods(module, "fit") else None)


def _connect(module: Any) -> Batch:
    batch = connect_class(module) if own_methods(module) else _through_forward(module)
    # A module that was just loaded is in training mode. After `fit`, the mode is fit's choice.
    modes = [(part, part.training) for part in module.modules()]
    module.eval()

    def fit(X: Any) -> None:
        for part, training in modes:
            part.training = training
        batch.fit(X)  # type: ignore[misc]

    return replace(batch, fit=batch.fit and fit)


TORCH = Library(
    "torch",
    _accepts,
    _connect,
    trained=lambda module: None if has_methods(module, "fit") else True,
)
