"""Keeps a sigmoid followed by the log loss exact, however large z is.

Past z ≈ 37, a = σ(z) rounds to 1: the loss would be log 0, and the chain rule ∞ × 0. Yet
∂L/∂z = a − y is harmless. So the graph stays as the textbook draws it, z → a → L, but the loss
is computed from z and gets a *shortcut*: a hidden node that passes its blame straight to z.
"""

from typing import Any

from ..ops.losses import bce, bce_after_sigmoid
from .node import Node
from .recording import compute, gather, record
from .variable import Variable


def exact_log_loss(prediction: Variable, target: Any, reduction: str) -> Node | None:
    """The node of the log loss, or None if ``prediction`` does not come from a sigmoid."""
    logits = prediction._current().logits
    if logits is None:
        return None
    (a_node, y_node), (a, y) = gather((prediction, target))
    params = {"reduction": reduction}
    values = [logits[1], y, a]
    out = compute(bce_after_sigmoid, values, params)
    loss = record(bce, (a_node, y_node), (values[2], values[1]), params, out)
    if loss.tracked:
        loss.shortcut = record(bce_after_sigmoid, (logits[0], y_node, a_node), values, params, out)
    return loss
