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
    from .blame.explain import explain
    from .blame.formula import formula
    from .check.compare import compare
    from .check.gradcheck import gradcheck
    from .check.report import Report
    from .nn.saving import load, save
    from .training.fit import fit
    from .training.history import History
    from .viz.draw import draw
    from .viz.network import draw_network
    from .viz.plots import plot_decision_boundary, plot_descent, plot_gradient_sizes

__version__ = "0.1.0"

# These are imported on first use, which keeps ``import tinygrad_fr`` close to ``import numpy``.
_LAZY = {
    "Report": "check.report",
    "compare": "check.compare",
    "gradcheck": "check.gradcheck",
    "draw": "viz.draw",
    "draw_network": "viz.network",
    "explain": "blame.explain",
    "formula": "blame.formula",
    "plot_decision_boundary": "viz.plots",
    "plot_descent": "viz.plots",
    "plot_gradient_sizes": "viz.plots",
    "fit": "training.fit",
    "History": "training.history",
    "load": "nn.saving",
    "save": "nn.saving",
}

__all__ = [
    "History",
    "Report",
    "Tensor",
    "Value",
    "analytic",
    "compare",
    "datasets",
    "define_op",
    "draw",
    "draw_network",
    "explain",
    "fit",
    "formula",
    "grad",
    "gradcheck",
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
    "plot_decision_boundary",
    "plot_descent",
    "plot_gradient_sizes",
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
