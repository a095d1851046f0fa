"""Ops that combine elements along axes. ``axis`` and ``keepdims`` mean what they do in NumPy."""

import math
import operator
from typing import Any

import numpy as np

from ..core.op import Op, priority
from .shapes import axis_tuple, broadcast_to

Axis = int | tuple[int, ...] | None


def as_axis(axis: Any) -> Axis:
    """As Python integers, which no later write can change."""
    if axis is None or type(axis) is int:
        return axis
    return tuple(map(operator.index, axis)) if isinstance(axis, tuple) else operator.index(axis)


def reduced_axes(x: Any, axis: Axis) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else axis_tuple(axis, x.ndim)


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
    ties = np.add.reduce(winners, axis, keepdims=True).astype(x.dtype)
    return restore_axes(g, x, axis, keepdims) / ties * winners


def _product_before(rows: Any) -> Any:
    ones = np.ones((len(rows), 1), rows.dtype)
    return cumprod(np.concatenate([ones, rows], 1), axis=1)[:, :-1]


def _blame_factors(g: Any, out: Any, x: Any, axis: Axis, keepdims: bool) -> Any:
    """The product of the others: those before, times those after. Not dividing keeps zeros."""
    axes = reduced_axes(x, axis)
    order = [position for position in range(x.ndim) if position not in axes] + list(axes)
    moved = x.transpose(order)
    rows = moved.reshape(out.size, count(x, axis))
    others = (_product_before(rows) * _product_before(rows[:, ::-1])[:, ::-1]).reshape(moved.shape)
    return restore_axes(g, x, axis, keepdims) * others.transpose(
        [order.index(n) for n in range(x.ndim)]
    )


def _blame_earlier(g: Any, out: Any, x: Any, axis: int) -> Any:
    backwards = (slice(None),) * (axis % x.ndim) + (slice(None, None, -1),)
    return cumsum(g[backwards], axis=axis)[backwards]


def _mean(x: Any, axis: Axis, keepdims: Any) -> Any:
    if x.dtype.kind == "f" and x.dtype.itemsize > 2:
        return np.add.reduce(x, axis, keepdims=keepdims) / x.dtype.type(count(x, axis))
    # As in NumPy, integers and float16 are added up in a dtype that will not overflow.
    wide = _mean(x.astype(np.float64), axis, keepdims)
    return wide.astype(x.dtype) if x.dtype.kind == "f" else wide


total = Op("sum", np.add.reduce, _blame_each, symbol="Σ {0}", kind="reduction")
mean = Op(
    "mean",
    _mean,
    lambda g, out, x, axis, keepdims: _blame_each(g / count(x, axis), out, x, axis, keepdims),
    kind="reduction",
)
prod = Op("prod", np.multiply.reduce, _blame_factors, symbol="Π {0}", kind="reduction")
largest = Op("max", np.maximum.reduce, _blame_winners, kind="reduction")
smallest = Op("min", np.minimum.reduce, _blame_winners, kind="reduction")
cumsum: Op = Op("cumsum", lambda x, axis: x.cumsum(axis), _blame_earlier, kind="other")


def _blame_earlier_factors(g: Any, out: Any, x: Any, axis: int) -> Any:
    """The product before each factor, times g₀ + x₁(g₁ + x₂(g₂ + ...)) from there on."""
    g, x, before = (each.swapaxes(0, axis) for each in (g, x, out))
    after = x[1:]
    for reach in (2**n for n in range((len(g) - 1).bit_length())):  # Twice as far at each round.
        g = np.concatenate([g[:-reach] + after * g[reach:], g[-reach:]])
        after = after[:-reach] * after[reach:]
    return np.concatenate([g[:1], g[1:] * before[:-1]]).swapaxes(0, axis)


def accumulated(combine: Any, x: Any, axis: int) -> Any:
    """``combine.accumulate``, by rounds that each reach twice as far back as the one before."""
    x = x.swapaxes(0, axis)
    for reach in (2**n for n in range((len(x) - 1).bit_length())):
        x = np.concatenate([x[:reach], combine(x[:-reach], x[reach:])])
    return x.swapaxes(0, axis)


def _cumprod(x: Any, axis: int) -> Any:
    return accumulated(np.multiply, x, axis) if priority(x) else x.cumprod(axis)


cumprod: Op = Op("cumprod", _cumprod, _blame_earlier_factors, kind="other")


def _norm(x: Any, axis: Axis, keepdims: Any) -> Any:
    return np.sqrt(np.add.reduce(x * x, axis, keepdims=keepdims))


def _direction(x: Any, axis: Axis) -> Any:
    """x / ‖x‖, and 0 at the zero vector. If its squares are out of range, it is scaled first."""
    if not priority(x):
        limits, length = np.finfo(x.dtype), _norm(x, axis, True)
        if not x.size or limits.tiny**0.25 < length.min() <= length.max() < np.inf:
            return x / length
    largest = np.maximum.reduce(abs(x), axis, keepdims=True)
    scaled = x / (largest + (largest == 0))
    return scaled / (_norm(scaled, axis, True) + (largest == 0))


def _blame_turning(g: Any, out: Any, x: Any, axis: Axis) -> Any:
    along = np.add.reduce(g * out, axis, keepdims=True)
    return (g - out * along) / np.add.reduce(x * out, axis, keepdims=True)


norm_slope = Op("norm_slope", _direction, _blame_turning, symbol="{0} / ‖{0}‖", kind="other")
norm = Op(
    "norm",
    _norm,
    lambda g, out, x, axis, keepdims: restore_axes(g, x, axis, keepdims) * norm_slope(x, axis=axis),
    symbol="‖{0}‖",
    kind="reduction",
)
