"""A small autograd framework on NumPy, for seeing and checking backpropagation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import analytic, datasets, nn, optim
from .engine.custom import define_op
from .engine.functions import log_softmax, logsumexp, relu, sigmoid, softmax, softplus
from .engine.gradients import gradients
from .engine.mode import no_grad
from .engine.tensor import Tensor, tensor
from .engine.transforms import grad, hessian, jacobian, value_and_grad
from .engine.value import Value
from .language import set_language
from .randomness import manual_seed

if TYPE_CHECKING:
    from .nn.saving import load, save

__version__ = "0.1.0"

# These are imported on first use, which keeps ``import tinygrad_fr`` close to ``import numpy``.
_LAZY = {
    "load": "nn.saving",
    "save": "nn.saving",
}

__all__ = [
    "Tensor",
    "Value",
    "analytic",
    "datasets",
    "define_op",
    "grad",
    "gradients",
    "hessian",
    "jacobian",
    "load",
    "log_softmax",
    "logsumexp",
    "manual_seed",
    "nn",
    "no_grad",
    "optim",
    "relu",
    "save",
    "set_language",
    "sigmoid",
    "softmax",
    "softplus",
    "tensor",
    "value_and_grad",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_LAZY[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
