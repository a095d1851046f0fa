"""Ops that rearrange elements. Their rules put each element's blame back where it came from."""

import operator
from itertools import accumulate
from typing import Any

import numpy as np

from ..core.op import Op


def axis_index(axis: Any, ndim: int) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return int(axis) % ndim


def axis_tuple(axes: Any, ndim: int) -> tuple[int, ...]:
    is_single = type(axes) is int or not np.iterable(axes)
    return tuple([axis_index(axis, ndim) for axis in ([axes] if is_single else axes)])


def in_dtype_of(like: Any, result: Any) -> Any:
    """Before NumPy 2, a single float32 became a float64 on meeting a Python number."""
    return result if result.dtype == like.dtype else result.astype(like.dtype)


identity = Op("identity", lambda x: x, lambda g, out, x: g, symbol="{0}", kind="move")
astype = Op(
    "astype",
    lambda x, dtype, order="K": x.astype(dtype, order),
    lambda g, out, x, dtype, order="K": g,
    kind="move",
)
reshape = Op(
    "reshape",
    lambda x, shape: x.reshape(shape),
    lambda g, out, x, shape: g.reshape(np.shape(x)),
    kind="move",
    views=True,
)
transpose = Op(
    "transpose",
    lambda x, axes: x.transpose(axes),
    lambda g, out, x, axes: g.transpose(sorted(range(len(axes)), key=axes.__getitem__)),
    symbol="{0}ᵀ",
    kind="move",
    views=True,
)


def _broadcast_to(x: Any, shape: tuple[int, ...]) -> Any:
    if isinstance(x, np.generic):  # As for every sum's blame. NumPy's own is five times slower.
        return np.ndarray(shape, x.dtype, x.data, 0, (0,) * len(shape))
    return np.broadcast_to(x, shape)


# The walk undoes broadcasting for every op, so this rule has nothing left to do.
broadcast_to = Op(
    "broadcast_to", _broadcast_to, lambda g, out, x, shape: g, kind="move", views=True
)


def _cut_apart(g: Any, out: Any, *parts: Any, axis: int) -> list[Any]:
    before = (slice(None),) * (axis % g.ndim)
    ends = list(accumulate(part.shape[axis] for part in parts))
    return [g[(*before, slice(start, end))] for start, end in zip([0, *ends], ends)]


def _unstack(g: Any, out: Any, *parts: Any, axis: int) -> list[Any]:
    before = (slice(None),) * (axis % g.ndim)
    return [g[(*before, position)] for position in range(len(parts))]


concatenate = Op(
    "concatenate",
    lambda *parts, axis: np.concatenate(parts, axis),
    _cut_apart,
    kind="move",
    variadic=True,
)
stack = Op(
    "stack",
    lambda *parts, axis: np.stack(parts, axis),
    _unstack,
    kind="move",
    variadic=True,
)
