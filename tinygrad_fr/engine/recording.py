"""Records a node for the result of an op."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from ..ops import elementwise
from ..ops.activations import sigmoid
from ..ops.op import Op, Operand, Params
from .compact import Compact
from .conversion import as_operand
from .deep import DEEP, DeepCompact, DeepResult
from .mode import mode
from .node import NO_PARAMS, Leaf, Node, Result, Source
from .variable import Variable

# Arithmetic on named data, such as 1 − y, is worth drawing. But a loop on it must not pile up.
_UNTRACKED_DEPTH = 16

_alias = Op("identity", lambda x: x, lambda g, out, x: g, symbol="{0}", kind="other")


class LostLeaf(Leaf):
    """What ``w = w - step`` leaves under no_grad(): no longer w, and never given a gradient."""

    __slots__ = ()


def source_of(operand: Any) -> Source:
    """An operand's node if it has one, and a value that no later write can change."""
    if isinstance(operand, Variable):
        node = operand._node if operand._buffer is None else operand._current()
        return node, node.value
    kind = type(operand)
    if kind is float or kind is int or kind is bool:
        return None, operand  # Stays a Python number, which leaves float32 as float32.
    if kind is not ndarray or operand.dtype.kind not in "fiub":
        operand = as_operand(operand)
        if isinstance(operand, Operand):
            return source_of(operand) if isinstance(operand, Variable) else (None, operand)
    return None, operand.copy("K")


def gather(operands: Sequence[Any]) -> tuple[list[Node | None], list[Any]]:
    inputs: list[Node | None] = []
    values = []
    for operand in operands:
        if isinstance(operand, Variable) and operand._buffer is None:
            inputs.append(operand._node)
            values.append(operand._node.value)
        else:
            node, value = source_of(operand)
            inputs.append(node)
            values.append(value)
    return inputs, values


def compute(op: Op, values: list[Any], params: Params) -> Any:
    """Run an op forward. Python floats alone become NumPy's, which have a shape and never raise."""
    if type(values[0]) is float and not any(hasattr(value, "shape") for value in values):
        values[:] = [np.float64(value) for value in values]
    return op(*values, **params)


def record(
    op: Op, inputs: Sequence[Node | None], values: Sequence[Any], params: Params, out: Any
) -> Node:
    """The node for ``out = op(*values)``, where ``values`` came from ``inputs``."""
    depth = tracked = 0
    for parent in inputs:
        if parent is not None:
            tracked |= parent.tracked
            if parent.depth > depth:
                depth = parent.depth
    node: Node
    if mode.recording and (tracked or _worth_drawing(inputs, depth)):
        node = Result() if depth < DEEP else DeepResult()
        node.value = out
        node.op = op
        node.inputs = inputs
        node.saved = (out, *values)
        node.params = params
        node.depth = depth + 1
        node.tracked = tracked
        node.retains = False
        node.name = node.grad = node.call = node.logits = node.shortcut = None
    else:
        node = LostLeaf(out) if tracked and _loses_leaf(op, inputs[0], out) else Leaf(out)
    if op is sigmoid:
        node.logits = (inputs[0] if node.depth else None, values[0])
    elif op.kind == "move" and inputs[0] is not None and inputs[0].logits:
        node.logits = _moved_logits(op, inputs, params)
    return node


def record_compact(op: Op, left: Any, x: Any, right: Any, y: Any, out: Any, retains: bool) -> Any:
    """The quick way to ``record`` an elementwise op. None if no blame will pass through it."""
    if right is None:
        tracked, depth = left.tracked, left.depth
    elif left is None:
        tracked, depth = right.tracked, right.depth
    else:
        tracked = left.tracked | right.tracked
        depth = left.depth if left.depth > right.depth else right.depth
    if not (tracked and mode.recording):
        return None
    node = Compact() if depth < DEEP else DeepCompact()
    node.value = node.out = out
    node.op = op
    node.left = left
    node.right = right
    node.x = x
    node.y = y
    node.depth = depth + 1
    node.tracked = tracked
    node.retains = retains
    node.name = node.grad = node.call = None
    return node


def standing_for(node: Node | None, value: Any) -> Node:
    """A new node that holds ``value``, and passes its blame on to ``node``."""
    if node is None or not node.tracked:
        return Leaf(value, name=node.name if node else None)
    alias = record(_alias, (node,), (node.value,), NO_PARAMS, value)
    if alias.depth:
        alias.retains = type(value) is float
    return alias


def _worth_drawing(inputs: Sequence[Node | None], depth: int) -> bool:
    return depth < _UNTRACKED_DEPTH and (depth > 0 or any(p and p.name for p in inputs))


def _loses_leaf(op: Op, first: Node | None, out: Any) -> bool:
    return (
        op in (elementwise.subtract, elementwise.add)
        and type(first) is Leaf
        and first.grad is not None
        and getattr(first.grad, "shape", ()) == getattr(out, "shape", ())
    )


def _moved_logits(op: Op, inputs: Sequence[Node | None], params: Params) -> Source | None:
    """Rearrange z as σ(z) was rearranged, so that the log loss can still find it."""
    sources = [parent.logits for parent in inputs if parent is not None and parent.logits]
    if len(sources) < len(inputs):
        return None
    nodes, values = [node for node, _ in sources], [value for _, value in sources]
    moved = record(op, nodes, values, params, compute(op, values, params))
    moved.logits = None  # σ(σ(z)) needs one level only.
    return moved, moved.value
