"""The sigmoid and softmax families, and the rectifiers. None of them overflows."""

import math
from functools import partial
from typing import Any

import numpy as np

from .op import Op
from .quiet import quietly
from .reductions import Axis, restore_axes


def _sigmoid(x: Any) -> Any:
    return np.reciprocal(1 + np.exp(-x))


sigmoid = Op(
    "sigmoid",
    partial(quietly, _sigmoid),  # If e⁻ˣ overflows, 1 / (1 + ∞) is the 0 it should be.
    lambda g, out, x: g * out * (1 - out),
    symbol="σ({0})",
    on_floats=lambda x: 1 / (1 + math.exp(-x)),
)
softplus = Op(
    "softplus",
    lambda x: np.maximum(x, 0.0) + np.log1p(np.exp(-abs(x))),
    lambda g, out, x: g * sigmoid(x),
)
logaddexp = Op(
    "logaddexp",
    np.logaddexp,
    lambda g, out, x, y: g * sigmoid(x - y),
    lambda g, out, x, y: g * sigmoid(y - x),
)

# At 0, both rectifiers take the slope of their left side.
relu = Op(
    "relu",
    lambda x: np.maximum(x, 0),
    lambda g, out, x: g * (out > 0),
    on_floats=lambda x: 0.0 if x <= 0 else x,
    selects=True,
)
leaky_relu = Op(
    "leaky_relu",
    lambda x, slope: np.maximum(x, 0) + slope * np.minimum(x, 0),
    lambda g, out, x, slope: g * (x > 0) + g * slope * (x <= 0),
)


def _below_peak(x: Any, axis: Axis) -> Any:
    return x - np.maximum.reduce(x, axis, keepdims=True)


def _softmax(x: Any, axis: Axis) -> Any:
    weights = np.exp(_below_peak(x, axis))
    return weights / np.add.reduce(weights, axis, keepdims=True)


def _log_softmax(x: Any, axis: Axis) -> Any:
    shifted = _below_peak(x, axis)
    return shifted - np.log(np.add.reduce(np.exp(shifted), axis, keepdims=True))


def _logsumexp(x: Any, axis: Axis, keepdims: Any) -> Any:
    peak = np.maximum.reduce(x, axis, keepdims=keepdims)
    kept = restore_axes(peak, x, axis, keepdims)
    # The peak's own term is 1 even when it is infinite, where x − peak would be undefined.
    at_peak = x == kept
    shifted = np.where(at_peak, 0, x) - np.where(at_peak, 0, kept)
    return peak + np.log(np.add.reduce(np.exp(shifted), axis, keepdims=keepdims))


softmax = Op(
    "softmax",
    _softmax,
    lambda g, out, x, axis: out * (g - np.add.reduce(g * out, axis, keepdims=True)),
    kind="other",
)
log_softmax = Op(
    "log_softmax",
    _log_softmax,
    lambda g, out, x, axis: g - np.exp(out) * np.add.reduce(g, axis, keepdims=True),
    kind="other",
)
logsumexp = Op(
    "logsumexp",
    _logsumexp,
    lambda g, out, x, axis, keepdims: restore_axes(g, x, axis, keepdims) * softmax(x, axis=axis),
    kind="reduction",
)
