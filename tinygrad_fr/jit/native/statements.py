"""What the loops are made of: strided views of buffers, and expressions over their elements."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..program import Shape


@dataclass(eq=False)
class Region:
    """The memory of one array: a stretch of the buffer ``pointer``."""

    pointer: str
    offset: int
    dtype: np.dtype[Any]
    per_step: int = 0  # How far a stream moves on at each step.
    padded: bool = False  # Its rows are filled up to whole vectors, so loops may overrun them.
    temporary: bool = False  # Nothing outside the program reads it.


class View(NamedTuple):
    region: Region
    shape: Shape
    strides: Shape  # In elements.

    def broadcast(self, shape: Shape) -> View:
        strides = [0 if length == 1 else stride for length, stride in zip(self.shape, self.strides)]
        return View(self.region, shape, (0,) * (len(shape) - len(strides)) + tuple(strides))

    def pick(self, axes: Sequence[int]) -> View:
        return View(self.region, *(tuple(x[axis] for axis in axes) for x in self[1:]))

    @property
    def T(self) -> View:
        return self.pick((1, 0))


class Literal(NamedTuple):
    value: Any


class Apply(NamedTuple):
    op: str
    operands: tuple[Any, ...]
    dtype: np.dtype[Any]


class Indirect(NamedTuple):
    """An element that lies ``position`` times ``stride`` further than ``view`` says."""

    view: View
    position: View
    stride: int


Expression = View | Literal | Apply | Indirect


class Statement(NamedTuple):
    """``target = value`` for each element of one shape, or ``target += value`` and the like."""

    target: View | Indirect
    value: Expression
    reduction: str | None = None

    @property
    def written(self) -> View:
        return self.target.view if isinstance(self.target, Indirect) else self.target

    def reads(self) -> list[View]:
        position = [self.target.position] if isinstance(self.target, Indirect) else []
        return [*views_in(self.value), *position]

    def pick(self, axes: Sequence[int]) -> Statement:
        return Statement(_pick(self.target, axes), _pick(self.value, axes), self.reduction)


class Product(NamedTuple):
    """``written = left @ right``, by one of the methods of products.py."""

    method: str
    written: View
    left: View
    right: View

    def reads(self) -> list[View]:
        return [self.left, self.right]


def parts_of(expression: Expression) -> Iterator[Expression]:
    yield expression
    if isinstance(expression, (Apply, Indirect)):
        for part in expression.operands if isinstance(expression, Apply) else expression[:2]:
            yield from parts_of(part)


def views_in(expression: Expression) -> list[View]:
    return [part for part in parts_of(expression) if isinstance(part, View)]


def _pick(expression: Any, axes: Sequence[int]) -> Any:
    if isinstance(expression, View):
        return expression.pick(axes)
    if isinstance(expression, Apply):
        return expression._replace(operands=tuple(_pick(x, axes) for x in expression.operands))
    if isinstance(expression, Indirect):
        return Indirect(
            expression.view.pick(axes), expression.position.pick(axes), expression.stride
        )
    return expression


VECTOR = 8


def padded(length: int) -> int:
    return -(-length // VECTOR) * VECTOR


def row_major(shape: Shape) -> Shape:
    return tuple(int(np.prod(shape[axis + 1 :])) for axis in range(len(shape)))
