"""Matrix products. Each input's blame is the result's blame times the other input, transposed."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy import ndarray

from .op import Op


def _transposed(matrices: Any) -> Any:
    return matrices.T if matrices.ndim == 2 else matrices.swapaxes(-1, -2)


def _blame_left(g: Any, out: Any, a: Any, b: Any) -> Any:
    if b.ndim == 1:
        return g * b if a.ndim == 1 else g[..., None] * b
    if a.ndim == 1 and b.ndim > 2:
        return (b @ g[..., None])[..., 0]
    return g @ _transposed(b)


def _blame_right(g: Any, out: Any, a: Any, b: Any) -> Any:
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    if a.ndim > 2 and b.ndim <= 2:
        # Every matrix of the batch met the same b, so one tall product sums their blame.
        a = _as_rows(a)
        g = g.reshape(a.shape[0], *b.shape[1:])
    return _transposed(a) @ g


matmul = Op("matmul", np.matmul, _blame_left, _blame_right, symbol="{0} · {1}", kind="product")


def _as_rows(x: Any) -> Any:
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


_ones = lru_cache(maxsize=8)(np.ones)


def sum_rows(matrix: Any) -> Any:
    """The same as ``matrix.sum(0)``, and several times quicker."""
    if type(matrix) is ndarray:
        return _ones(len(matrix), matrix.dtype).dot(matrix)
    return matrix.sum(0)


def _linear(x: Any, weight: Any, bias: Any = None) -> Any:
    # On plain matrices, .dot is the same as @ and starts sooner.
    product = x.dot(weight.T) if type(weight) is ndarray and x.ndim < 3 else x @ weight.T
    return product if bias is None else product + bias


def _blame_input(g: Any, out: Any, x: Any, weight: Any, bias: Any = None) -> Any:
    return g.dot(weight) if type(weight) is ndarray and g.ndim < 3 else g @ weight


def _blame_weight(g: Any, out: Any, x: Any, weight: Any, bias: Any = None) -> Any:
    if x.ndim != 2:
        g, x = _as_rows(g), _as_rows(x)
    return g.T.dot(x) if type(x) is ndarray else g.T @ x


def _blame_bias(g: Any, out: Any, x: Any, weight: Any, bias: Any) -> Any:
    return g if g.ndim == 1 else sum_rows(g if g.ndim == 2 else _as_rows(g))


linear = Op(
    "linear", _linear, _blame_input, _blame_weight, _blame_bias, kind="product", fitting=True
)
