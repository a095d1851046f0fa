"""NumPy's reductions, running totals and statistics."""

from typing import Any

import numpy as np

from ...core.op import Op
from ...ops import comparisons, elementwise, reductions
from ...ops.reductions import Axis, as_axis, reduced_axes
from ...ops.shapes import axis_index, in_dtype_of
from ..conversion import as_floats, as_operand, plain
from .registry import implements


def _cast(x: Any, dtype: Any) -> Any:
    return x if dtype is None else x.astype(dtype, copy=False)


def _reduction(op: Op, combine: Any, neutral: Any, *names: str) -> Any:
    @implements(*names)
    def reduce(
        x: Any,
        axis: Axis = None,
        dtype: Any = None,
        *,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        x = _cast(x, dtype)
        if where is not True:
            x = np.where(where, x, neutral if initial is None or neutral is not None else initial)
        result = op(x, axis=as_axis(axis), keepdims=keepdims)
        return result if initial is None else combine(result, initial)

    return reduce


total = _reduction(reductions.total, np.add, False, "sum")
prod = _reduction(reductions.prod, np.multiply, True, "prod")
largest = _reduction(reductions.largest, np.maximum, None, "max", "amax")
smallest = _reduction(reductions.smallest, np.minimum, None, "min", "amin")
_reduction(comparisons.argmax, None, None, "argmax")
_reduction(comparisons.argmin, None, None, "argmin")
implements("ptp")(lambda x, axis=None, **o: largest(x, axis, **o) - smallest(x, axis, **o))


def _count(x: Any, axis: Axis, keepdims: bool, where: Any) -> Any:
    if where is True:
        return reductions.count(x, axis)
    return np.sum(np.broadcast_to(where, x.shape), axis, keepdims=keepdims)


@implements("mean")
def mean(
    x: Any, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True
) -> Any:
    if where is True:
        return reductions.mean(_cast(x, dtype), axis=as_axis(axis), keepdims=keepdims)
    added = total(as_floats(x), axis, dtype, keepdims=keepdims, where=where)
    return in_dtype_of(added, added / _count(x, axis, keepdims, where))


def _spread(name: str, op: Any, root: Any) -> Any:
    @implements(name)
    def spread(
        x: Any,
        axis: Axis = None,
        dtype: Any = None,
        *,
        ddof: float = 0,
        keepdims: bool = False,
        where: Any = True,
    ) -> Any:
        deviations = _cast(x, dtype) - mean(x, axis, dtype, keepdims=True, where=where)
        deviations = deviations if where is True else np.where(where, deviations, 0)
        size = op(deviations, axis=as_axis(axis), keepdims=keepdims)
        freedom = root(np.maximum(_count(x, axis, keepdims, where) - ddof, 0))
        return in_dtype_of(size, size / (freedom if freedom.ndim else freedom.item()))

    return spread


var = _spread("var", lambda x, **along: reductions.total(elementwise.square(x), **along), np.abs)
# Through the norm, whose slope is defined for constant data; that of √var is not.
std = _spread("std", reductions.norm, np.sqrt)


def _skipping_nan(name: str, reduce: Any) -> None:
    implements(name)(lambda x, *args, **options: reduce(x, *args, where=~np.isnan(x), **options))


def _extreme_skipping_nan(name: str, reduce: Any, worst: float) -> None:
    @implements(name)
    def extreme(x: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
        found = reduce(np.where(np.isnan(x), worst, x), axis, keepdims=keepdims)
        return np.where(np.isnan(x).all(axis, keepdims=keepdims), np.nan, found)[()]


for _name, _reduce in {"sum": total, "prod": prod, "mean": mean, "var": var, "std": std}.items():
    _skipping_nan(f"nan{_name}", _reduce)
_extreme_skipping_nan("nanmax", largest, -np.inf)
_extreme_skipping_nan("nanmin", smallest, np.inf)


def _running(name: str, op: Op) -> None:
    @implements(name)
    def running(x: Any, axis: int | None = None, dtype: Any = None) -> Any:
        if axis is None:
            x, axis = x if x.ndim == 1 else x.reshape(-1), 0
        return op(_cast(x, dtype), axis=axis_index(axis, x.ndim))


_running("cumsum", reductions.cumsum)
_running("cumprod", reductions.cumprod)


@implements("average")
def average(
    x: Any, axis: Axis = None, weights: Any = None, returned: bool = False, *, keepdims: Any = False
) -> Any:
    weights = np.ones(x.shape, as_floats(x).dtype) if weights is None else as_operand(weights)
    if weights.shape != x.shape:
        axes = reduced_axes(x, axis)
        if axis is None or weights.shape != tuple(x.shape[n] for n in axes):
            raise ValueError(
                f"Weights of shape {weights.shape} do not fit axis={axis} of {x.shape}."
            )
        weights = np.moveaxis(
            weights[(..., *[None] * (x.ndim - len(axes)))], range(len(axes)), axes
        )
    scale = total(np.broadcast_to(weights, x.shape), axis, keepdims=keepdims)
    if np.any(scale == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    found = total(x * weights, axis, keepdims=keepdims) / scale
    return (found, scale) if returned else found


@implements("quantile", arrays=2)
def quantile(x: Any, q: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """Between the two nearest elements, in a straight line. Equal elements share the blame."""
    if np.any((q < 0) | (q > 1)):
        raise ValueError("Quantiles must be in the range [0, 1]")
    axes, x = reduced_axes(x, axis), as_floats(x)
    rows = np.moveaxis(x, axes, range(len(axes)))
    rows = rows.reshape(reductions.count(x, axis), *rows.shape[len(axes) :])
    place = np.reshape(q * (len(rows) - 1), q.shape + (1,) * (rows.ndim - 1))
    ranked = np.sort(plain(rows), 0)

    def at(rank: Any) -> Any:
        equal = rows == np.expand_dims(ranked[rank.reshape(q.shape).astype(np.intp)], q.ndim)
        return mean(np.broadcast_to(rows, equal.shape), q.ndim, where=equal | np.isnan(rows))

    below, above = np.floor(place), np.ceil(place)
    low, high = at(below), at(above)
    found = np.where(below == above, low, low + (high - low) * (place - below))
    kept = tuple(1 if n in axes else length for n, length in enumerate(x.shape))
    return in_dtype_of(x, found.reshape(q.shape + kept) if keepdims else found)


implements("median")(lambda x, axis=None, **options: quantile(x, 0.5, axis, **options))
implements("percentile", arrays=2)(lambda x, q, *args, **o: quantile(x, q / 100, *args, **o))


@implements("cov")
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
) -> Any:
    given = [m] if y is None else [m, as_operand(y)]
    X = np.vstack([x if rowvar or x.ndim < 2 else x.T for x in given]).astype(np.float64)
    counts, trust = (as_operand(1 if w is None else w) for w in (fweights, aweights))
    weights = np.ones(X.shape[1]) * counts * trust
    ddof = int(not bias) if ddof is None else ddof
    freedom = weights.sum() - ddof * (weights * trust).sum() / weights.sum()
    deviations = X - average(X, 1, weights, keepdims=True)
    return ((deviations * weights) @ deviations.T / freedom).squeeze()


@implements("corrcoef")
def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariance = cov(x, y, rowvar)
    if not covariance.ndim:
        return covariance / covariance
    deviation = np.sqrt(np.diag(covariance))
    return covariance / deviation[:, None] / deviation
