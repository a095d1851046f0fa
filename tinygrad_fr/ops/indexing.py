"""Reading and writing parts of an array. An ``index`` here is always a tuple."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .op import Op, Operand

Index = tuple[Any, ...]

_ALL = (...,)


def may_repeat(index: Index) -> bool:
    """Only an array of integers can name the same element twice."""
    for part in index:  # noqa: SIM110
        if type(part) is np.ndarray and part.dtype.kind != "b":
            return True
    return False


def traced_parts(index: Iterable[Any]) -> list[Any]:
    """While the compiler traces, an index may hold operands, which then take over the op."""
    return [part for part in index if isinstance(part, Operand)]


def _getitem(x: Any, index: Index) -> Any:
    if traced := traced_parts(index):
        return traced[0]._apply(getitem, (x,), {"index": index})
    return x[index]


class Scattered:
    """Blame for a few elements of an array, kept in pieces until all of it has arrived.

    Without it, each ``t[i]`` in a loop would cost an array of zeros as large as ``t``.
    """

    __slots__ = ("indices", "pieces", "shape", "whole")
    __array_ufunc__ = None  # Makes ``array + scattered`` come to ``__radd__``.

    def __init__(self, piece: Any, index: Index, shape: tuple[int, ...]) -> None:
        self.pieces = [piece]
        self.indices = [index]
        self.shape = shape
        self.whole: Any = None  # The blame that came for all the elements at once.

    def __add__(self, other: Any) -> Scattered:
        if type(other) is Scattered:
            self.pieces += other.pieces
            self.indices += other.indices
            other = other.whole
        if other is not None:
            self.whole = other if self.whole is None else self.whole + other
        return self

    __radd__ = __add__

    def total(self) -> Any:
        if self.whole is None:
            return scatter(*self.pieces, indices=tuple(self.indices), shape=self.shape)
        return scatter(self.whole, *self.pieces, indices=(_ALL, *self.indices), shape=self.shape)


def _scatter(*pieces: Any, indices: tuple[Index, ...], shape: tuple[int, ...]) -> Any:
    if traced := traced_parts(part for index in indices for part in index):
        return traced[0]._apply(scatter, pieces, {"indices": indices, "shape": shape})
    if indices[0] is _ALL:
        total, pieces, indices = np.array(pieces[0], order="C"), pieces[1:], indices[1:]
    else:
        total = np.zeros(shape, pieces[0].dtype)
    for piece, index in zip(pieces, indices):
        if not may_repeat(index):
            total[index] += piece
        elif len(index) == 1 and total.ndim > 1 and total.size:
            # np.add.at is only quick in one dimension, so spell out each row's positions.
            width = total[0].size
            positions = index[0].astype(np.intp)[..., None] * width + np.arange(width)
            np.add.at(total.reshape(-1), positions.reshape(-1), piece.reshape(-1))
        else:
            np.add.at(total, index, piece)
    return total


def _setitem(x: Any, value: Any, index: Index) -> Any:
    changed = np.array(x)
    changed[index] = value
    return changed


def _blame_written(g: Any, out: Any, x: Any, value: Any, index: Index) -> Any:
    share = g[index]
    if not may_repeat(index):
        return share
    # Where an index repeats, only the last write survives, and only it is to blame.
    writes = np.arange(share.size).reshape(share.shape)
    survivor = np.empty(x.shape, np.intp)
    survivor[index] = writes
    return np.where(survivor[index] == writes, share, 0)


getitem = Op(
    "getitem",
    _getitem,
    lambda g, out, x, index: Scattered(g, index, x.shape),
    kind="move",
)
scatter = Op(
    "scatter",
    _scatter,
    lambda g, out, *pieces, indices, shape: [g[index] for index in indices],
    kind="other",
    variadic=True,
)
setitem: Op = Op(
    "setitem",
    _setitem,
    lambda g, out, x, value, index: setitem(g, 0, index=index),
    _blame_written,
    kind="other",
)
