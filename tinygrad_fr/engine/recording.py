"""Applies an op to operands, and records a node for the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops import elementwise
from ..ops.activations import sigmoid
from ..ops.op import Op, Operand, Params
from .conversion import as_operand
from .deep import DEEP, DeepResult
from .mode import mode
from .node import Leaf, Node, Result, Source
from .variable import Variable

# Arithmetic on named data, such as 1 − y, is worth drawing. But a loop on it must not pile up.
_UNTRACKED_DEPTH = 16


class LostLeaf(Leaf):
    """What ``w = w - step`` leaves under no_grad(): no longer w, and never given a gradient."""

    __slots__ = ()


def source_of(operand: Any) -> Source:
    """An operand's node if it has one, and a value that no later write can change."""
    if isinstance(operand, Variable):
        node = operand._current()
        return node, node.value
    if type(operand) in (float, int, bool):
        return None, operand  # Stays a Python number, which leaves float32 as float32.
    data = as_operand(operand)
    if isinstance(data, Variable):
        return data._source()
    return None, data if isinstance(data, Operand) else data.copy("K")


def gather(operands: Sequence[Any]) -> tuple[list[Node | None], list[Any]]:
    inputs, values = [], []
    for operand in operands:
        node, value = source_of(operand)
        inputs.append(node)
        values.append(value)
    return inputs, values


def compute(op: Op, values: list[Any], params: Params) -> Any:
    """Run an op forward. Python floats alone become NumPy's, which have a shape and never raise."""
    for value in values:
        if isinstance(value, Operand):
            return op(*values, **params)
    if type(values[0]) is float and not any(hasattr(value, "shape") for value in values):
        values[:] = [np.float64(value) for value in values]
    return op.forward(*values, **params)


def record(
    op: Op, inputs: Sequence[Node | None], values: Sequence[Any], params: Params, out: Any
) -> Node:
    """The node for ``out = op(*values)``, where ``values`` came from ``inputs``."""
    depth = 0
    tracked = False
    for parent in inputs:
        if parent is not None:
            tracked = tracked or parent.tracked
            if parent.depth > depth:
                depth = parent.depth
    node: Node
    if tracked and mode.recording and (op.kind != "move" or out.dtype.kind == "f"):
        node = (Result if depth < DEEP else DeepResult)(
            op, inputs, (out, *values), params, depth + 1
        )
    elif tracked or not mode.recording:
        node = LostLeaf(out) if _loses_leaf(op, inputs[0], out) else Leaf(out)
    elif depth < _UNTRACKED_DEPTH and any(p and (p.name or p.depth) for p in inputs):
        node = Result(op, inputs, (out, *values), params, depth + 1, tracked=False)
    else:
        node = Leaf(out)
    if op is sigmoid:
        node.logits = (inputs[0] if node.depth else None, values[0])
    elif op.kind == "move" and inputs[0] is not None and inputs[0].logits:
        node.logits = _moved_logits(op, inputs, params) if out.dtype.kind == "f" else None
    return node


def _loses_leaf(op: Op, first: Node | None, out: Any) -> bool:
    return (
        op in (elementwise.subtract, elementwise.add)
        and type(first) is Leaf
        and first.grad is not None
        and np.shape(first.grad) == out.shape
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
