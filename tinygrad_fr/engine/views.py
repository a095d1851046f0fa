"""Remembers which tensor a slice was taken from, so that ``w[0][1] = 5`` reaches ``w``."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

import numpy as np

from ..ops.op import Op, Params

_LONGEST_CHAIN = 32


class View(NamedTuple):
    base: weakref.ref[Any]  # Once nobody holds the base, a write to it could not be seen.
    steps: tuple[tuple[Op, Params], ...] | None  # None when the view cannot be written through.

    def replay(self, base: Any) -> Any:
        """Take this view again, of a tensor or an array."""
        if self.steps is None:
            raise ValueError(
                "This tensor is a read-only view. Write to the original, or to a .copy()."
            )
        for op, params in self.steps:
            base = op(base, **params)
        return base

    def index_in_base(self, shape: tuple[int, ...], index: Any) -> tuple[Any, ...]:
        """The elements of the base that ``view[index]`` stands for."""
        coordinates = (np.broadcast_to(axis, shape) for axis in np.indices(shape, sparse=True))
        return tuple(np.array(self.replay(along)[index]) for along in coordinates)


def view_of(tensor: Any, op: Op, params: Params, writable: bool = True) -> View:
    view = tensor._view
    if view is None or view.base() is None:
        return View(weakref.ref(tensor), ((op, params),) if writable else None)
    if not writable or view.steps is None or len(view.steps) == _LONGEST_CHAIN:
        return View(view.base, None)
    return View(view.base, (*view.steps, (op, params)))
