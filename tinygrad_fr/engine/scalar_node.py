"""A compact node for the scalar engine, whose graphs have one node per number."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..ops.activations import sigmoid
from .node import Node, ReleasedGraphError, Shares, Source


class ScalarResult(Node):
    """``out = op(x)`` or ``out = op(x, y)`` on floats. ``left`` gave x and ``right`` gave y."""

    __slots__ = ("left", "op", "out", "right", "x", "y")

    left: Node | None
    right: Node | None
    out: float
    x: float
    y: float | None

    def shares(self, blame: Any) -> Shares:
        if self.op is None:
            raise ReleasedGraphError
        rules, left, right, out, x, y = (
            self.op.rules,
            self.left,
            self.right,
            self.out,
            self.x,
            self.y,
        )
        if left is None or not left.tracked:
            return ((right, rules[1](blame, out, x, y)),)  # type: ignore[return-value]
        if y is None:
            return ((left, rules[0](blame, out, x)),)
        if right is None or not right.tracked:
            return ((left, rules[0](blame, out, x, y)),)
        return (left, rules[0](blame, out, x, y)), (right, rules[1](blame, out, x, y))

    def release(self) -> None:
        self.op = self.call = self.left = self.right = None

    @property
    def inputs(self) -> Sequence[Node | None]:  # type: ignore[override]
        return (self.left,) if self.y is None else (self.left, self.right)

    @property
    def saved(self) -> Sequence[Any]:  # type: ignore[override]
        return (self.out, self.x) if self.y is None else (self.out, self.x, self.y)

    @property
    def logits(self) -> Source | None:  # type: ignore[override]
        return (self.left, self.x) if self.op is sigmoid and self.value is self.out else None
