"""The functions that NumPy lacks. They take Values and Tensors, and plain numbers and arrays."""

from typing import Any

from ..ops import activations
from ..ops.reductions import Axis, as_axis
from .conversion import as_floats, as_operand


def sigmoid(x: Any) -> Any:
    """σ(x) = 1 / (1 + e⁻ˣ), for each element.

    >>> tg.sigmoid([-800, 0, 800])
    array([0. , 0.5, 1. ])
    """
    return activations.sigmoid(as_floats(x))


def relu(x: Any) -> Any:
    """max(x, 0), for each element. Its slope at 0 is 0.

    >>> tg.relu([-1.0, 2.0])
    array([0., 2.])
    """
    return activations.relu(as_operand(x))


def softplus(x: Any) -> Any:
    """log(1 + eˣ), for each element.

    >>> tg.softplus([-800, 800])
    array([  0., 800.])
    """
    return activations.softplus(as_floats(x))


def softmax(x: Any, axis: Axis = -1) -> Any:
    """eˣ / Σ eˣ along ``axis``, in the shape of x.

    >>> tg.softmax([1000, 1000])
    array([0.5, 0.5])
    """
    return activations.softmax(as_floats(x), axis=as_axis(axis))


def log_softmax(x: Any, axis: Axis = -1) -> Any:
    """x − log Σ eˣ along ``axis``, in the shape of x.

    >>> tg.log_softmax([0, 1000])
    array([-1000.,     0.])
    """
    return activations.log_softmax(as_floats(x), axis=as_axis(axis))


def logsumexp(x: Any, axis: Axis = None, keepdims: bool = False) -> Any:
    """log Σ eˣ along ``axis``, or over everything.

    >>> float(tg.logsumexp([0, 1000]))
    1000.0
    """
    return activations.logsumexp(as_floats(x), axis=as_axis(axis), keepdims=keepdims)
