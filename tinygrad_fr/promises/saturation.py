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
from ..core.walk import Shares, Sharing, walk
from ..ops.activations import log_odds, sigmoid, softmax
from ..ops.indexing import in_one_piece
from ..ops.losses import bce, bce_after_sigmoid

SQUASHING = (sigmoid, softmax)

Record = Callable[..., Any]


def exact_log_loss(
    inputs: Sequence[Node | None], values: Sequence[Any], reduction: str, record: Record
) -> Node | None:
    """The node of the log loss of a and y, or None if a is no sigmoid's or softmax's."""
    a, y = values
    way = _way_from_logits((inputs[0], a))
    if not way:
        return None
    z_node, z = _logits(way, record)
    if type(a) is float:
        z, a, y = np.float64(z), np.float64(a), np.float64(y)
    params = {"reduction": reduction}
    out = bce_after_sigmoid.forward(z, y, a, reduction)
    loss: Node = record(bce, inputs, (a, y), params, out)
    if loss.tracked:
        shortcut = record(bce_after_sigmoid, (z_node, inputs[1], inputs[0]), (z, y, a), params, out)
        loss.shortcut, loss.depth = shortcut, shortcut.depth
        shortcut.logits = [node for node in way if node.depth]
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
    if not (way := _way_from_logits((unrecorded, saved[0]))):
        return None
    return Node(saved[0], False, sigmoid, (None,), (saved[0], _logits(way, lambda *_: None)[1]))


def skipped_blames(
    loss: Node, blame: Any, sharing: Sharing, wanted: Container[Node] | None
) -> Shares:
    """Whoever asks for ∂L/∂a still gets it, although it goes no further."""
    asked = [n for n in bypassed(loss) if (n.retains if wanted is None else n in wanted)]
    textbook = down_to_squashing(loss, loss, blame, sharing) if asked else {}
    return [(node, textbook[node]) for node in asked if node in textbook]


def bypassed(loss: Any) -> list[Node]:
    """The nodes that a loss's shortcut skips: its sigmoids, and any rearranging after them."""
    return loss.shortcut.logits  # type: ignore[no-any-return]


def down_to_squashing(loss: Node, start: Node, seed: Any, sharing: Sharing) -> dict[Node, Any]:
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


def _logits(way: list[Node], record: Record) -> Source:
    """The z for which a = σ(z), rearranged as a was."""
    found: dict[Node | None, Source] = {}
    for node in way:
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
    return found[way[-1]]
