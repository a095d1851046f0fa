"""The records that make up a graph. A Value or a Tensor is a handle on one of them.

Nothing ever writes into an array that a node holds. An update replaces the array, and the
nodes that used the old one keep it in ``saved``.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..ops.indexing import Scattered
from ..ops.op import Op, Operand, Params
from ..ops.products import sum_rows
from .conversion import dtype_of

Shares = Iterable[tuple["Node", Any]]
Source = tuple["Node | None", Any]  # An input and the value it had; None for a plain constant.

NO_PARAMS: Params = {}

# The bit of ``tracked`` for an argument of tg.grad. That of any other leaf is 1, or True.
ARGUMENT = 2


class ReleasedGraphError(RuntimeError):
    def __init__(self) -> None:
        super().__init__(
            "This loss belongs to an earlier training step: its parameters have been updated and "
            "its graph released, so only its value is left. Compute the loss again, or use "
            ".item() or .detach() if you only need the number."
        )


# Says that a node is what a module returned: the module, the nodes it was given, and the call of
# the submodule that returned this same node, if there was one.
Call = tuple[Any, list["Node"], "Call | None"]


class Node:
    """A value, and how it came to be."""

    if not TYPE_CHECKING:  # The defaults below stand in for the slots that a subclass lacks.
        __slots__ = ("__weakref__", "call", "depth", "grad", "name", "tracked", "value")

    value: Any
    depth: int  # The length of the longest chain of ops below; 0 for a leaf.
    tracked: int  # 0 if blame need not reach it; otherwise the kinds of leaf that it comes from.
    name: str | None
    grad: Any
    call: Call | None

    op: Op | None = None
    inputs: Sequence[Node | None] = ()  # None stands for a plain number or array.
    saved: Sequence[Any] = ()  # The result, then each input, as they were when the op ran.
    params: Params = NO_PARAMS
    retains: bool = True  # Whether backward() stores this node's blame in .grad.
    logits: Source | None = None  # z, when the value is σ(z), perhaps rearranged.
    shortcut: Node | None = None  # Passes blame in this node's place; see saturation.py.

    def shares(self, blame: Any) -> Shares:
        """Each tracked input, with its share of the blame."""
        return ()

    def update(self, value: Any) -> None:
        self.value = value

    def release(self) -> None:
        """Forget how the value came to be."""


class Leaf(Node):
    """A value that no recorded op made: a parameter, or data."""

    __slots__ = ("logits", "losses", "updated")

    def __init__(self, value: Any, tracked: int = 0, name: str | None = None) -> None:
        self.value = value
        self.depth = 0
        self.tracked = tracked
        self.name = name
        self.grad = self.call = self.logits = None
        self.updated = False
        self.losses: list[weakref.ref[Node]] | None = None  # See release.py.

    def update(self, value: Any) -> None:
        self.value = value
        self.logits = None
        self.updated = True


class Result(Node):
    """The result of any op, on any operands."""

    __slots__ = ("inputs", "logits", "op", "params", "retains", "saved", "shortcut")

    def shares(self, blame: Any) -> Shares:
        op = self.op
        if op is not None and op.fitting and not self.params and len(self.saved) == 4:
            # What apply_rules comes to for a layer, spelled out because most training is this.
            out, x, y, z = self.saved
            shares = []
            for parent, rule in zip(self.inputs, op.rules):
                if parent is not None and parent.tracked:
                    shares.append((parent, rule(blame, out, x, y, z)))
            return shares
        node = self.shortcut or self
        return apply_rules(node.op, blame, node.inputs, node.saved, node.params)

    def update(self, value: Any) -> None:
        self.value = value
        self.logits = None

    def release(self) -> None:
        self.op = self.call = self.logits = self.shortcut = None
        self.inputs = self.saved = ()


def apply_rules(
    op: Op | None, blame: Any, inputs: Sequence[Node | None], saved: Sequence[Any], params: Params
) -> Shares:
    """Run the rule of each tracked input, and give each share that input's shape and dtype."""
    if op is None:
        raise ReleasedGraphError
    if type(blame) is float:
        blame = np.float64(blame)
    arguments = (blame, *saved)
    if op.variadic:
        each = zip(inputs, op.rules[0](*arguments, **params), saved[1:])
        return [(p, _fitted(share, like)) for p, share, like in each if p and p.tracked]
    shares = []
    for parent, rule, like in zip(inputs, op.rules, saved[1:]):
        if parent is not None and parent.tracked and rule is not None:
            share = rule(*arguments, **params) if params else rule(*arguments)
            shares.append((parent, share if op.fitting else _fitted(share, like)))
    return shares


def _fitted(share: Any, like: Any) -> Any:
    if type(like) is float:
        total = undo_broadcast(share, ()) if share.ndim else share
        return total if isinstance(total, Operand) else float(total)
    if type(share) is Scattered:
        return share
    if share.shape != like.shape:
        share = undo_broadcast(share, like.shape)
    if not hasattr(share, "dtype"):  # A Value, which adapts to what it meets.
        return share
    return share if share.dtype is dtype_of(like) else share.astype(dtype_of(like))


def undo_broadcast(share: Any, shape: tuple[int, ...]) -> Any:
    """An element that was used in many places is to blame for the sum of them."""
    if share.ndim == 2 and share.shape[1:] == shape:
        return sum_rows(share)
    extra = share.ndim - len(shape)
    if share.shape[extra:] == shape:
        return np.add.reduce(share, tuple(range(extra)))
    stretched = [extra + axis for axis, length in enumerate(shape) if length == 1]
    return np.add.reduce(share, (*range(extra), *stretched)).reshape(shape)
