"""Ops that combine elements along axes. ``axis`` and ``keepdims`` mean what they do in NumPy."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .op import Op
from .shapes import broadcast_to

Axis = int | tuple[int, ...] | None


def reduced_axes(x: Any, axis: Axis) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def count(x: Any, axis: Axis) -> int:
    """How many elements of x go into each element of the result."""
    if axis is None:
        return int(x.size)
    return math.prod([x.shape[position] for position in reduced_axes(x, axis)])


def restore_axes(result: Any, x: Any, axis: Axis, keepdims: bool) -> Any:
    """Give a reduction's result its lost axes back, so that it lines up with x."""
    if keepdims or not result.ndim:
        return result
    shape = list(x.shape)
    for position in axis if isinstance(axis, tuple) else (axis,):
        shape[position] = 1  # type: ignore[index]
    return result.reshape(shape)


def _blame_each(g: Any, out: Any, x: Any, axis: Axis, keepdims: bool) -> Any:
    return broadcast_to(restore_axes(g, x, axis, keepdims), shape=x.shape)


def _blame_winners(g: Any, out: Any, x: Any, axis: Axis, keepdims: bool) -> Any:
    """Ties share the blame equally."""
    winners = x == restore_axes(out, x, axis, keepdims)
    if type(x) is np.ndarray and np.count_nonzero(winners) == out.size and not np.isnan(out).any():
        share = np.zeros(x.shape, x.dtype)
        np.copyto(share, restore_axes(g, x, axis, keepdims), where=winners)
        return share
    ties = np.add.reduce(winners, axis, keepdims=True).astype(x.dtype)
    return restore_axes(g, x, axis, keepdims) / ties * winners


def _product_of_others(rows: Any) -> Any:
    """For each element, the product of the rest of its row. Not dividing keeps zeros exact."""
    height, width = rows.shape
    if width <= 1:
        return np.ones(rows.shape, rows.dtype)
    if width % 2:
        rows = np.concatenate([rows, np.ones((height, 1), rows.dtype)], axis=1)
    half = rows.shape[1] // 2
    left, right = rows[:, :half], rows[:, half:]
    other_pairs = _product_of_others(left * right)
    return np.concatenate([other_pairs * right, other_pairs * left], axis=1)[:, :width]


def _blame_factors(g: Any, out: Any, x: Any, axis: Axis, keepdims: bool) -> Any:
    if type(x) is np.ndarray and np.all((abs(out) > 1e-30) & (abs(out) < np.inf)):
        return restore_axes(g, x, axis, keepdims) * (restore_axes(out, x, axis, keepdims) / x)
    axes = reduced_axes(x, axis)
    order = [position for position in range(x.ndim) if position not in axes] + list(axes)
    moved = x.transpose(order)
    others = _product_of_others(moved.reshape(out.size, count(x, axis))).reshape(moved.shape)
    return restore_axes(g, x, axis, keepdims) * others.transpose(np.argsort(order).tolist())


def _blame_earlier(g: Any, out: Any, x: Any, axis: int) -> Any:
    backwards = (slice(None),) * (axis % x.ndim) + (slice(None, None, -1),)
    return cumsum(g[backwards], axis=axis)[backwards]


total = Op("sum", np.add.reduce, _blame_each, symbol="Σ {0}", kind="reduction")
mean = Op(
    "mean",
    lambda x, axis, keepdims: np.add.reduce(x, axis, keepdims=keepdims) / count(x, axis),
    lambda g, out, x, axis, keepdims: _blame_each(g / count(x, axis), out, x, axis, keepdims),
    kind="reduction",
)
prod = Op("prod", np.multiply.reduce, _blame_factors, symbol="Π {0}", kind="reduction")
largest = Op("max", np.maximum.reduce, _blame_winners, kind="reduction", selects=True)
smallest = Op("min", np.minimum.reduce, _blame_winners, kind="reduction", selects=True)
cumsum: Op = Op("cumsum", lambda x, axis: x.cumsum(axis), _blame_earlier, kind="other")


def _blame_components(g: Any, out: Any, x: Any, axis: Axis, keepdims: bool) -> Any:
    """x / ‖x‖, and 0 at the zero vector."""
    return restore_axes(g / (out + (out == 0)), x, axis, keepdims) * x


norm = Op(
    "norm",
    lambda x, axis, keepdims: np.sqrt(np.add.reduce(x * x, axis, keepdims=keepdims)),
    _blame_components,
    symbol="‖{0}‖",
    kind="reduction",
)
