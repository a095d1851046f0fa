"""The forward pass: run an op, and make a node that remembers it."""

from collections.abc import Sequence
from typing import Any

from ..ops.elementwise import add, subtract
from ..ops.shapes import identity
from ..promises import freeing, labels, saturation, snapshots
from .mode import mode
from .node import NO_PARAMS, Node
from .op import Op, Params

# Arithmetic on named data, such as 1 − y, is worth drawing. But a loop on it must not pile up.
_UNTRACKED_DEPTH = 16


def sources(operands: Sequence[Any]) -> tuple[list[Node | None], list[Any]]:
    """Each operand's node if it has one, and its value, which no later write can change."""
    inputs: list[Node | None] = []
    values = []
    for operand in operands:
        if hasattr(operand, "_current"):
            node = operand._current()
            value = node.value
        else:
            node, value = snapshots.constant(operand)
        inputs.append(node)
        values.append(value)
    return inputs, values


def record(
    op: Op, inputs: Sequence[Node | None], values: Sequence[Any], params: Params, out: Any
) -> Node:
    """The node for ``out = op(*values, **params)``, where ``values`` came from ``inputs``."""
    depth, tracked, labelled = 0, False, False
    for parent in inputs:
        if parent is not None:
            if parent.tracked:
                tracked = True
            if parent.depth > depth:
                depth = parent.depth
            if parent.labels:
                labelled = True

    if mode.recording and (tracked or _worth_drawing(inputs, depth)):
        held = inputs if depth < freeing.DEEP else freeing.DeepInputs(inputs)
        node = Node(out, tracked, op, held, (out, *values), params, depth + 1)
    else:
        node = Node(out)
        node.retains = not (tracked and _replaces_parameter(op, inputs[0], out))
        node.logits = saturation.logits_to_keep(op, inputs, (out, *values), params)
    if labelled:
        node.labels = labels.of_result(op, inputs, values, params, out)
    return node


def standing_for(node: Node | None, value: Any) -> Node:
    """A new node that holds ``value``, and passes its blame on to ``node``."""
    return record(identity, (node,), (value,), NO_PARAMS, value)


def _worth_drawing(inputs: Sequence[Node | None], depth: int) -> bool:
    return depth < _UNTRACKED_DEPTH and (depth > 0 or any(p and p.name for p in inputs))


def _replaces_parameter(op: Op, first: Node | None, out: Any) -> bool:
    """``w = w - step`` under no_grad() is no longer w, and asking for its .grad will say so."""
    is_trained = first is not None and not first.depth and first.grad is not None
    return is_trained and op in (add, subtract) and _shape(first.grad) == _shape(out)  # type: ignore[union-attr]


def _shape(x: Any) -> Any:
    return getattr(x, "shape", ())
