"""The closed forms of the two course texts, in plain NumPy.

Nothing here uses the engine, so each can be checked against the other. Samples are in rows, and a
weight matrix has one row per neuron.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Array = Any

# The factors, one by one


def sigmoid(z: Array) -> Array:
    """a = 1 / (1 + e⁻ᶻ)"""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-_floats(z)))


def sigmoid_derivative(a: Array) -> Array:
    """∂a/∂z = a(1 − a), from the activation a."""
    return _floats(a) * (1 - _floats(a))


def tanh_derivative(y: Array) -> Array:
    """∂y/∂o = 1 − y², from the activation y."""
    return 1 - _floats(y) ** 2


def log_loss(a: Array, y: Array) -> float:
    """L = −(1/m) Σ [y log a + (1 − y) log(1 − a)]"""
    a, y = _paired(a, y)
    # A term whose weight is 0 counts for 0, even where its logarithm is infinite.
    with np.errstate(divide="ignore"):
        terms = y * np.log(np.where(y == 0, 1, a)) + (1 - y) * np.log(np.where(y == 1, 1, 1 - a))
    return float(-np.mean(terms))


def log_loss_derivative(a: Array, y: Array) -> Array:
    """∂L/∂a = (a − y) / (m a(1 − a)), one per sample."""
    a, y = _paired(a, y)
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = (a - y) / (a * (1 - a))
    # At a = y = 0 or 1 that is 0/0, whose limit is 1 or −1.
    return np.where((a == y) & (a * (1 - a) == 0), 1 - 2 * y, slope) / a.size


def mse(y: Array, e: Array) -> float:
    """C = (1/n) Σ (y − e)², averaged over the samples too."""
    y, e = _paired(y, e)
    return float(np.mean((y - e) ** 2))


def mse_derivative(y: Array, e: Array) -> Array:
    """∂C/∂y = 2(y − e) / n, where n counts outputs times samples."""
    y, e = _paired(y, e)
    return 2 * (y - e) / y.size


def mae(y: Array, e: Array) -> float:
    """C = (1/n) Σ |y − e|, averaged over the samples too."""
    y, e = _paired(y, e)
    return float(np.mean(np.abs(y - e)))


def mae_derivative(y: Array, e: Array) -> Array:
    """∂C/∂y = sign(y − e) / n, where n counts outputs times samples."""
    y, e = _paired(y, e)
    return np.sign(y - e) / y.size


def weighted_sum(x: Array, W: Array, B: Array) -> Array:
    """o = Wx + B, for one sample or for each row of x."""
    return _floats(x) @ _floats(W).T + _floats(B)


def local_error(dC_dy: Array, dy_do: Array) -> Array:
    """δ = ∂C/∂y × ∂y/∂o"""
    return _floats(dC_dy) * _floats(dy_do)


def weight_gradient(delta: Array, previous: Array) -> Array:
    """Jₖ: ∂C/∂wᵢⱼ = δᵢ × output j of the previous layer, summed over the samples."""
    return np.atleast_2d(delta).T @ np.atleast_2d(previous)


def bias_gradient(delta: Array) -> Array:
    """∂C/∂B = δ, summed over the samples."""
    return np.atleast_2d(delta).sum(axis=0)


def blame_passed_back(delta: Array, W: Array) -> Array:
    """∂C/∂yⱼ for the previous layer = Σₖ wₖⱼ δₖ"""
    return _floats(delta) @ _floats(W)


def descend(theta: Array, gradient: Array, alpha: float) -> Array:
    """θ ← θ − α∇C"""
    return _floats(theta) - alpha * _floats(gradient)


def has_settled(gradients: Sequence[Array], tolerance: float) -> bool:
    """The stopping rule: ‖∇C‖ < tolerance."""
    return bool(np.sqrt(sum(np.sum(np.square(g)) for g in gradients)) < tolerance)


ACTIVATIONS: dict[str, tuple[Any, Any]] = {
    "sigmoid": (sigmoid, sigmoid_derivative),
    "tanh": (np.tanh, tanh_derivative),
}
COSTS: dict[str, tuple[Any, Any]] = {
    "log_loss": (log_loss, log_loss_derivative),
    "mse": (mse, mse_derivative),
    "mae": (mae, mae_derivative),
}

# The perceptron


class Perceptron(NamedTuple):
    z: Array
    a: Array
    loss: float
    dL_da: Array
    da_dz: Array
    dz_dw: Array
    dL_dw: Array
    dL_db: float


def perceptron(X: Array, y: Array, w: Array, b: Array) -> Perceptron:
    """One neuron with the log loss: its outputs, its three factors and its gradients.

    X is m × n, or one sample. ``dL_dw`` has the shape of w.

    >>> result = tg.analytic.perceptron([2, 3], 1, w=[0.5, -0.25], b=0.3)
    >>> result.dL_dw.round(4), round(result.dL_db, 4)
    (array([-0.7317, -1.0976]), -0.3659)
    """
    X, w = np.atleast_2d(_floats(X)), _floats(w)
    z = X @ w.ravel() + _floats(b).item()
    a, y = _paired(sigmoid(z), y)
    m = len(X)
    dL_dw = ((a - y) @ X / m).reshape(w.shape)
    dL_db = float(np.sum(a - y) / m)
    dL_da, da_dz = log_loss_derivative(a, y), sigmoid_derivative(a)
    return Perceptron(z, a, _log_loss_from_z(z, y), dL_da, da_dz, X, dL_dw, dL_db)


# The multilayer perceptron


class Layer(NamedTuple):
    x: Array  # The previous layer's output, which is also ∂o/∂w.
    o: Array
    y: Array
    dC_dy: Array
    dy_do: Array
    delta: Array
    dC_dW: Array  # The matrix Jₖ.
    dC_dB: Array
    dC_dx: Array  # The blame passed back.


class Network(NamedTuple):
    cost: float
    layers: list[Layer]


def network(
    x: Array,
    e: Array,
    weights: Sequence[Array],
    biases: Sequence[Array],
    activations: str | Sequence[str] = "sigmoid",
    cost: str = "mse",
) -> Network:
    """A network of any depth: its cost, and every factor of every layer, first layer first.

    x is one sample or m × n. ``activations`` is ``"sigmoid"`` or ``"tanh"``, for all layers or
    for each; ``cost`` is ``"mse"``, ``"mae"`` or ``"log_loss"``.

    >>> result = tg.analytic.network([1.0], [1.0], weights=[[[0.0]]], biases=[[0.0]])
    >>> result.cost, result.layers[0].delta
    (0.25, array([-0.25]))
    """
    names = [activations] * len(weights) if isinstance(activations, str) else list(activations)
    if not 0 < len(weights) == len(biases) == len(names):
        raise ValueError(
            f"Each layer needs weights, biases and an activation, but got {len(weights)}, "
            f"{len(biases)} and {len(names)}."
        )
    outputs, sums = [_floats(x)], []
    for W, B, name in zip(weights, biases, names):
        sums.append(weighted_sum(outputs[-1], W, np.ravel(B)))
        outputs.append(_named(ACTIVATIONS, name)[0](sums[-1]))

    cost_of, cost_derivative = _named(COSTS, cost)
    _, e = _paired(outputs[-1], e)
    simplifies = cost == "log_loss" and names[-1] == "sigmoid"
    dC_dy = cost_derivative(outputs[-1], e)
    layers: list[Layer] = []
    for k in reversed(range(len(weights))):
        x, o, y = outputs[k], sums[k], outputs[k + 1]
        dy_do = ACTIVATIONS[names[k]][1](y)
        delta = (y - e) / y.size if simplifies and not layers else local_error(dC_dy, dy_do)
        dC_dx = blame_passed_back(delta, weights[k])
        dC_dW, dC_dB = weight_gradient(delta, x), bias_gradient(delta)
        layers.insert(0, Layer(x, o, y, dC_dy, dy_do, delta, dC_dW, dC_dB, dC_dx))
        dC_dy = dC_dx
    return Network(_log_loss_from_z(sums[-1], e) if simplifies else cost_of(outputs[-1], e), layers)


def _log_loss_from_z(z: Array, y: Array) -> float:
    # −log a = log(1 + e⁻ᶻ), which stays exact where a has rounded to 0 or 1.
    return float(np.mean(y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)))


def _floats(x: Array) -> Array:
    return np.asarray(x, np.float64)


def _paired(output: Array, target: Array) -> tuple[Array, Array]:
    """Both as arrays of one shape. A flat target and a column are the same samples."""
    output, target = _floats(output), _floats(target)
    columns = all(x.ndim <= 1 or x.shape[1:] == (1,) for x in (output, target))
    if output.shape != target.shape and not (columns and output.size == target.size):
        raise ValueError(f"The output has shape {output.shape}, but the target {target.shape}.")
    return output, target.reshape(output.shape)


def _named(table: dict[str, tuple[Any, Any]], name: str) -> tuple[Any, Any]:
    if name not in table:
        raise ValueError(f"Expected one of {', '.join(map(repr, table))}, but got {name!r}.")
    return table[name]
