"""A small autograd framework on NumPy, for seeing and checking backpropagation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import analytic as analytic
    from . import datasets as datasets
    from . import nn as nn
    from . import optim as optim
    from .blame.explain import explain as explain
    from .blame.formula import formula as formula
    from .check.compare import compare as compare
    from .check.gradcheck import gradcheck as gradcheck
    from .check.report import Report as Report
    from .engine.custom import define_op as define_op
    from .engine.functions import log_softmax as log_softmax
    from .engine.functions import logsumexp as logsumexp
    from .engine.functions import relu as relu
    from .engine.functions import sigmoid as sigmoid
    from .engine.functions import softmax as softmax
    from .engine.functions import softplus as softplus
    from .engine.gradients import gradients as gradients
    from .engine.mode import no_grad as no_grad
    from .engine.tensor import Tensor as Tensor
    from .engine.tensor import tensor as tensor
    from .engine.transforms import grad as grad
    from .engine.transforms import hessian as hessian
    from .engine.transforms import jacobian as jacobian
    from .engine.transforms import value_and_grad as value_and_grad
    from .engine.value import Value as Value
    from .language import set_language as set_language
    from .nn.saving import load as load
    from .nn.saving import save as save
    from .randomness import manual_seed as manual_seed
    from .training.fit import fit as fit
    from .training.history import History as History
    from .viz.draw import draw as draw
    from .viz.network import draw_network as draw_network
    from .viz.plots import plot_decision_boundary as plot_decision_boundary
    from .viz.plots import plot_descent as plot_descent
    from .viz.plots import plot_gradient_sizes as plot_gradient_sizes

__version__ = "0.1.0"

# Each name is imported when it is first used, so that a program only pays for what it needs.
_MODULES = ("analytic", "datasets", "nn", "optim")
_NAMES = {
    "blame.explain": ["explain"],
    "blame.formula": ["formula"],
    "check.compare": ["compare"],
    "check.gradcheck": ["gradcheck"],
    "check.report": ["Report"],
    "engine.custom": ["define_op"],
    "engine.functions": ["log_softmax", "logsumexp", "relu", "sigmoid", "softmax", "softplus"],
    "engine.gradients": ["gradients"],
    "engine.mode": ["no_grad"],
    "engine.tensor": ["Tensor", "tensor"],
    "engine.transforms": ["grad", "hessian", "jacobian", "value_and_grad"],
    "engine.value": ["Value"],
    "language": ["set_language"],
    "nn.saving": ["load", "save"],
    "randomness": ["manual_seed"],
    "training.fit": ["fit"],
    "training.history": ["History"],
    "viz.draw": ["draw"],
    "viz.network": ["draw_network"],
    "viz.plots": ["plot_decision_boundary", "plot_descent", "plot_gradient_sizes"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = [*_MODULES, *_HOMES]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # So that type checkers still catch a misspelt name.

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return globals()[name]
