"""Keeps the log loss of a sigmoid or a softmax exact, however large z is.

Past z ≈ 37, a = σ(z) rounds to 1: the loss would be log 0, and the chain rule ∞ × 0. Yet
∂L/∂z = a − y is harmless. So the graph stays as the textbook draws it, z → a → L, but the loss
is computed from z and gets a *shortcut*: a hidden node that passes its blame straight to z.
"""

from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np

from ..core.graph import by_depth
from ..core.node import Node, Source
from ..core.op import Op, Params
from ..core.walk import Shares, walk
from ..ops.activations import log_odds, sigmoid, softmax
from ..ops.indexing import in_one_piece
from ..ops.losses import bce, bce_after_sigmoid

SQUASHING = (sigmoid, softmax)

Record = Callable[..., Any]


def exact_log_loss(
    inputs: Sequence[Node | None], values: Sequence[Any], reduction: str, record: Record
) -> Node | None:
    """The node of the log loss of a and y, or None if a is no sigmoid's or softmax's."""
    logits = _logits((inputs[0], values[0]), record)
    if logits is None:
        return None
    z_node, z, a, y = *logits, *values
    if type(a) is float:
        z, a, y = np.float64(z), np.float64(a), np.float64(y)
    params = {"reduction": reduction}
    out = bce_after_sigmoid.forward(z, y, a, reduction)
    loss: Node = record(bce, inputs, (a, y), params, out)
    if loss.tracked:
        shortcut = record(bce_after_sigmoid, (z_node, inputs[1], inputs[0]), (z, y, a), params, out)
        loss.shortcut, loss.depth = shortcut, shortcut.depth
    return loss


def logits_to_keep(
    op: Op, inputs: Sequence[Node | None], saved: Sequence[Any], params: Params
) -> Node | None:
    """For a result that is not recorded: what the log loss would have found in its graph."""
    if op in SQUASHING:
        return Node(saved[0], False, op, (None,), saved, params)
    if op.kind != "move":
        return None
    unrecorded = Node(saved[0], False, op, inputs, saved, params, depth=2**62)
    z = _logits((unrecorded, saved[0]), lambda *_: None)
    return z and Node(saved[0], False, sigmoid, (None,), (saved[0], z[1]))


def take_shortcut(
    loss: Node,
    blame: Any,
    sharing: Callable[..., Shares],
    wanted: Container[Node] | None,
    found: dict[Node, Any],
) -> Node:
    """The node that passes blame for ``loss``. Who asks for ∂L/∂a still gets it in ``found``."""
    skipped = bypassed(loss)
    asked = [node for node in skipped if (node.retains if wanted is None else node in wanted)]
    if asked:
        textbook = down_to_squashing(loss, loss, blame, lambda *each: sharing(*each, False))
        for node in textbook.keys() & asked:
            found[node] = found[node] + textbook[node] if node in found else textbook[node]
    return loss.shortcut  # type: ignore[return-value]


def bypassed(loss: Node) -> list[Node]:
    """The nodes that a loss's shortcut skips: its sigmoids, and any rearranging after them."""
    return [node for node in _way_from_logits((loss.inputs[0], loss.saved[1])) if node.depth]


def down_to_squashing(
    loss: Node, start: Node, seed: Any, sharing: Callable[[Node, Any], Shares]
) -> dict[Node, Any]:
    """Pass blame from ``start`` through the nodes that ``loss`` bypasses, and no further."""
    skipped = set(bypassed(loss))

    def only_skipped(node: Node, blame: Any) -> Shares:
        return () if node.op in SQUASHING else [s for s in sharing(node, blame) if s[0] in skipped]

    return {node: in_one_piece(blame) for node, blame in walk(start, seed, only_skipped)}


def _way_from_logits(a: Source) -> list[Node]:
    """The sigmoids and the moves that gave ``a``, or nothing if something else had a part in it."""
    way: dict[Node, None] = {}
    pending = [a]
    for node, value in pending:
        made = node and (node.logits or node)
        if made is None or made.op is None or not _is_same(made.saved[0], value):
            return []
        if made.op not in SQUASHING and node not in way:
            if made.op.kind != "move":
                return []
            pending += zip(made.inputs, made.saved[1:])
        way[node] = None  # type: ignore[index]
    return sorted(way, key=by_depth)


def _is_same(result: Any, value: Any) -> bool:
    """False if the result was written to before it was used."""
    return result is value or (isinstance(result, float) and bool(result == value))


def _logits(a: Source, record: Record) -> Source | None:
    """The z for which a = σ(z), rearranged as ``a`` was."""
    found: dict[Node | None, Source] = {}
    for node in _way_from_logits(a):
        made: Any = node.logits or node
        if made.op is sigmoid:
            found[node] = made.inputs[0], made.saved[1]
            continue
        if made.op is softmax:
            op, inputs, values = log_odds, made.inputs, made.saved[1:]
        else:
            op, (inputs, values) = made.op, zip(*[found[parent] for parent in made.inputs])
            values = [np.float64(x) if type(x) is float else x for x in values]
        out = op.forward(*values, **made.params)
        found[node] = record(op, inputs, values, made.params, out), out
    return found.get(a[0])
