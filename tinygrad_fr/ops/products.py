"""Matrix products. Each input's blame is the result's blame times the other input, transposed."""

import math
from typing import Any

import numpy as np

from ..core.op import Op


def transposed(matrices: Any) -> Any:
    return matrices.T if matrices.ndim == 2 else matrices.swapaxes(-1, -2)


def _blame_left(g: Any, out: Any, a: Any, b: Any) -> Any:
    if b.ndim == 1:
        return g * b if a.ndim == 1 else g[..., None] * b
    if a.ndim == 1 and b.ndim > 2:
        return (b @ g[..., None])[..., 0]
    return g @ transposed(b)


def _blame_right(g: Any, out: Any, a: Any, b: Any) -> Any:
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    if a.ndim > 2 and b.ndim <= 2:
        # Every matrix of the batch met the same b, so one tall product sums their blame.
        a = _as_rows(a)
        g = g.reshape(a.shape[0], *b.shape[1:])
    return transposed(a) @ g


matmul = Op("matmul", np.matmul, _blame_left, _blame_right, symbol="{0} · {1}", kind="product")


def _as_rows(x: Any) -> Any:
    return x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def _times(rows: Any, matrix: Any) -> Any:
    # The same as @ for up to two axes, and much quicker where one of them is short.
    return np.dot(rows, matrix) if rows.ndim <= 2 else rows @ matrix


def _linear(x: Any, weight: Any, bias: Any = None) -> Any:
    product = _times(x, weight.T)
    return product if bias is None else product + bias


# A layer, x Wᵀ + b. The bias was broadcast over the samples, so the walk sums its blame.
linear = Op(
    "linear",
    _linear,
    lambda g, out, x, weight, bias=None: _times(g, weight),
    lambda g, out, x, weight, bias=None: np.dot(_as_rows(g).T, _as_rows(x)),
    lambda g, out, x, weight, bias: g,
    kind="product",
)
