"""A smaller, quicker node for the commonest case: an elementwise op that broadcasts nothing.

Its shares need no summing and no casting. Almost every node between Values is one of these.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..ops.activations import sigmoid
from .node import Node, ReleasedGraphError, Shares, Source


class Compact(Node):
    """``out = op(x, y)``, or ``op(x)`` when y is None. ``left`` gave x, and ``right`` gave y."""

    __slots__ = ("left", "op", "out", "retains", "right", "x", "y")

    left: Any
    right: Any
    out: Any
    x: Any
    y: Any

    def shares(self, blame: Any) -> Shares:
        if self.op is None:
            raise ReleasedGraphError
        rules = self.op.rules
        left, right = self.left, self.right
        out, x, y = self.out, self.x, self.y
        if y is None:
            return ((left, rules[0](blame, out, x)),)
        if right is None or not right.tracked:
            return ((left, rules[0](blame, out, x, y)),)
        if left is None or not left.tracked:
            return ((right, rules[1](blame, out, x, y)),)
        return (left, rules[0](blame, out, x, y)), (right, rules[1](blame, out, x, y))

    def release(self) -> None:
        self.op = self.call = self.left = self.right = self.x = self.y = None

    @property
    def inputs(self) -> Sequence[Node | None]:  # type: ignore[override]
        return (self.left,) if self.y is None else (self.left, self.right)

    @property
    def saved(self) -> Sequence[Any]:  # type: ignore[override]
        return (self.out, self.x) if self.y is None else (self.out, self.x, self.y)

    @property
    def logits(self) -> Source | None:  # type: ignore[override]
        return (self.left, self.x) if self.op is sigmoid and self.value is self.out else None
