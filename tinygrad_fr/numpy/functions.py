"""NumPy's functions, written with ops. This is what ``np.sum(t)`` and ``t.sum()`` run.

Each takes only the keywords it supports, so Python itself names any other in a TypeError.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ..core.op import Op
from ..ops import BUILT_IN, comparisons, elementwise, indexing, products, reductions, shapes
from ..ops.reductions import Axis, as_axis
from ..ops.shapes import axis_index, axis_tuple, in_dtype_of
from .conversion import as_floats, as_operand, dtype_of

Function = TypeVar("Function", bound=Callable[..., Any])

UFUNCS: dict[Any, Op] = {
    op.forward: op for op in BUILT_IN.values() if isinstance(op.forward, np.ufunc)
}
UFUNCS[np.fabs] = elementwise.absolute
UFUNCS[np.positive] = shapes.identity

REDUCING_UFUNCS: dict[Any, Op] = {
    np.add: reductions.total,
    np.multiply: reductions.prod,
    np.maximum: reductions.largest,
    np.minimum: reductions.smallest,
}

FUNCTIONS: dict[Any, Callable[..., Any]] = {}


def implements(*originals: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        function.__qualname__ = f"np.{originals[0].__name__} on tensors: {originals[0].__name__}"
        FUNCTIONS.update(dict.fromkeys(originals, function))
        return function

    return register


# Elementwise


@implements(np.where)
def where(condition: Any, *branches: Any) -> Any:
    if not branches:
        return np.nonzero(condition != 0)
    return elementwise.where(condition, *branches)


@implements(np.clip)
def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    x = as_operand(x)
    limits = np.iinfo(dtype_of(x)) if dtype_of(x).kind in "iu" else None
    low = next(b for b in (a_min, min, limits.min if limits else -math.inf) if b is not None)
    high = next(b for b in (a_max, max, limits.max if limits else math.inf) if b is not None)
    return elementwise.clip(x, low, high)


# Reductions


def _reduction(op: Op, *originals: Any) -> Callable[..., Any]:
    @implements(*originals)
    def reduce(x: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
        return x._apply(op, (x,), {"axis": as_axis(axis), "keepdims": keepdims})

    return reduce


total = _reduction(reductions.total, np.sum)
mean = _reduction(reductions.mean, np.mean)
prod = _reduction(reductions.prod, np.prod)
largest = _reduction(reductions.largest, np.max, np.amax)
smallest = _reduction(reductions.smallest, np.min, np.amin)
argmax = _reduction(comparisons.argmax, np.argmax)
argmin = _reduction(comparisons.argmin, np.argmin)


def _deviations(x: Any, axis: Axis, ddof: float) -> tuple[Any, float]:
    return x - mean(x, axis, keepdims=True), max(reductions.count(x, axis) - ddof, 0)


@implements(np.var)
def var(x: Any, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    deviations, freedom = _deviations(x, axis, ddof)
    squares = total(elementwise.square(deviations), axis, keepdims=keepdims)
    return in_dtype_of(squares, squares / freedom)


@implements(np.std)
def std(x: Any, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    # Through the norm, whose slope is defined for constant data; that of √var is not.
    deviations, freedom = _deviations(x, axis, ddof)
    length = reductions.norm(deviations, axis=as_axis(axis), keepdims=keepdims)
    return in_dtype_of(length, length / math.sqrt(freedom))


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Any:
    euclidean = {1: 2, 2: "fro"}.get(len(reductions.reduced_axes(x, axis)))
    if ord not in (None, euclidean):
        raise TypeError(
            f"np.linalg.norm has no gradient rule for ord={ord!r} here: only for the 2-norm of "
            "vectors and the Frobenius norm of matrices. Write the others with abs, sum and max."
        )
    return reductions.norm(as_floats(x), axis=as_axis(axis), keepdims=keepdims)


@implements(np.cumsum)
def cumsum(x: Any, axis: int | None = None) -> Any:
    if axis is None:
        x, axis = x if x.ndim == 1 else reshape(x, -1), 0
    return reductions.cumsum(x, axis=axis_index(axis, x.ndim))


# Products


@implements(np.dot)
def dot(a: Any, b: Any) -> Any:
    left, right = as_operand(a), as_operand(b)
    depths = len(left.shape), len(right.shape)
    if 0 in depths:
        return np.multiply(a, b)
    a, b = left, right
    if depths[1] <= 2 or depths[0] == 1:
        return products.matmul(a, b)
    # Unlike matmul, dot pairs every row of a with every matrix of b.
    rows = a.reshape(*a.shape[:-1], *[1] * (b.ndim - 1), a.shape[-1])
    return products.matmul(rows, b)[..., 0, :]


@implements(np.outer)
def outer(a: Any, b: Any) -> Any:
    return products.matmul(np.reshape(as_operand(a), (-1, 1)), np.reshape(as_operand(b), (1, -1)))


@implements(np.diagonal)
def diagonal(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return indexing.diagonal(x, offset=int(offset), axis1=int(axis1), axis2=int(axis2))


@implements(np.trace)
def trace(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return total(diagonal(x, offset, axis1, axis2), -1)


@implements(np.diag)
def diag(x: Any, k: int = 0) -> Any:
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ValueError(f"np.diag needs a vector or a matrix, but got shape {x.shape}.")
    size = x.size + abs(k)
    rows = np.arange(x.size) + max(-k, 0)
    return indexing.scatter(x, indices=((rows, rows + k),), shape=(size, size))


# Shapes


def _as_shape(shape: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))


@implements(np.reshape)
def reshape(x: Any, shape: Any = None, order: str = "C", *, newshape: Any = None) -> Any:
    if order != "C":
        raise TypeError(f"reshape has no gradient rule for order={order!r}. Transpose instead.")
    return shapes.reshape(x, shape=_as_shape(newshape if shape is None else shape))


@implements(np.ravel)
def ravel(x: Any, order: str = "C") -> Any:
    flat = reshape(x, (x.size,), order)
    return flat if x._layout().flags.c_contiguous else copy(flat)


@implements(np.squeeze)
def squeeze(x: Any, axis: Axis = None) -> Any:
    return reshape(x, np.broadcast_to(0, x.shape).squeeze(axis).shape)


@implements(np.expand_dims)
def expand_dims(x: Any, axis: Any) -> Any:
    return reshape(x, np.expand_dims(np.broadcast_to(0, x.shape), axis).shape)


@implements(np.transpose)
def transpose(x: Any, axes: Sequence[int] | None = None) -> Any:
    order = tuple(range(x.ndim))[::-1] if axes is None else axis_tuple(axes, x.ndim)
    return shapes.transpose(x, axes=order)


@implements(np.swapaxes)
def swapaxes(x: Any, axis1: int, axis2: int) -> Any:
    order = list(range(x.ndim))
    first, second = axis_index(axis1, x.ndim), axis_index(axis2, x.ndim)
    order[first], order[second] = second, first
    return shapes.transpose(x, axes=tuple(order))


@implements(np.broadcast_to)
def broadcast_to(x: Any, shape: Any) -> Any:
    return shapes.broadcast_to(x, shape=_as_shape(shape))


@implements(np.copy)
def copy(x: Any, order: str = "K") -> Any:
    return astype(x, x.dtype, order)


def astype(x: Any, dtype: Any, order: str = "K", *, copy: bool = True) -> Any:
    """A copy in another dtype. Whole numbers and booleans have no gradient."""
    dtype = np.dtype(dtype)
    if dtype.kind != "f" and getattr(x, "requires_grad", False):
        x._untracked(f"astype({dtype})")
    return x if dtype == x.dtype and not copy else shapes.astype(x, dtype=dtype, order=order)


@implements(np.concatenate)
def concatenate(arrays: Any, axis: int | None = 0) -> Any:
    parts = [as_operand(part) for part in arrays]
    if axis is None:
        parts, axis = [np.ravel(part) for part in parts], 0
    return shapes.concatenate(*parts, axis=axis)


@implements(np.stack)
def stack(arrays: Any, axis: int = 0) -> Any:
    return shapes.stack(*[as_operand(part) for part in arrays], axis=axis)


def _at_least(ndim: int, arrays: Any) -> list[Any]:
    parts = [as_operand(part) for part in arrays]
    return [p if p.ndim >= ndim else np.reshape(p, (1,) * (ndim - p.ndim) + p.shape) for p in parts]


@implements(np.vstack)
def vstack(arrays: Any) -> Any:
    return concatenate(_at_least(2, arrays))


@implements(np.hstack)
def hstack(arrays: Any) -> Any:
    parts = _at_least(1, arrays)
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1)


# Questions about shape, which need no value


@implements(np.shape)
def shape(x: Any) -> Any:
    return x.shape


@implements(np.ndim)
def ndim(x: Any) -> Any:
    return x.ndim


@implements(np.size)
def size(x: Any, axis: int | None = None) -> Any:
    return x.size if axis is None else x.shape[axis]


def _filled_like(original: Any) -> None:
    @implements(original)
    def like(x: Any, *args: Any, **kwargs: Any) -> Any:
        return original(np.empty_like(x._layout(), x.dtype), *args, **kwargs)


for _original in (np.zeros_like, np.ones_like, np.empty_like, np.full_like):
    _filled_like(_original)
