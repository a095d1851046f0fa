"""Ops that rearrange elements. Their rules put each element's blame back where it came from."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from .op import Op

identity = Op("identity", lambda x: x, lambda g, out, x: g, symbol="{0}", kind="move")
astype = Op("astype", lambda x, dtype: x.astype(dtype), lambda g, out, x, dtype: g, kind="move")
reshape = Op(
    "reshape",
    lambda x, shape: x.reshape(shape),
    lambda g, out, x, shape: g.reshape(np.shape(x)),
    kind="move",
)
transpose = Op(
    "transpose",
    lambda x, axes: x.transpose(axes),
    lambda g, out, x, axes: g.transpose(sorted(range(len(axes)), key=axes.__getitem__)),
    symbol="{0}ᵀ",
    kind="move",
)


def _broadcast_to(x: Any, shape: tuple[int, ...]) -> Any:
    if x.ndim or math.prod(shape) > 4096:
        return np.broadcast_to(x, shape)
    # Most sums pass their blame through here, and filling a small array is far quicker.
    filled = np.empty(shape, x.dtype)
    filled.fill(x)
    return filled


# The walk undoes broadcasting for every op, so this rule has nothing left to do.
broadcast_to = Op("broadcast_to", _broadcast_to, lambda g, out, x, shape: g, kind="move")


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
    lambda *parts, axis: np.stack(parts, axis) if axis else np.array(_same_shape(parts)),
    _unstack,
    kind="move",
    variadic=True,
)


def _same_shape(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    shapes = {getattr(part, "shape", ()) for part in parts}
    if len(shapes) > 1:
        raise ValueError(f"stack needs parts of one shape, but got {sorted(shapes)}.")
    return parts
