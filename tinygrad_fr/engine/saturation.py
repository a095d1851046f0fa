"""Keeps a sigmoid followed by the log loss exact, however large z is.

Past z ≈ 37, a = σ(z) rounds to 1: the loss would be log 0, and the chain rule ∞ × 0. Yet
∂L/∂z = a − y is harmless. So the graph stays as the textbook draws it, z → a → L, but the loss
is computed from z and gets a *shortcut*: a hidden node that passes its blame straight to z.
"""

from typing import Any

import numpy as np

from ..ops.losses import bce, bce_after_sigmoid
from .node import Node
from .recording import record, source_of
from .variable import Variable


def exact_log_loss(prediction: Variable, target: Any, reduction: str) -> Node | None:
    """The node of the log loss, or None if ``prediction`` does not come from a sigmoid."""
    a_node = prediction._current()
    if a_node.logits is None:
        return None
    (z_node, z), (y_node, y), a = a_node.logits, source_of(target), a_node.value
    if type(a) is float:
        z, y, a = np.float64(z), np.float64(y), np.float64(a)
    params = {"reduction": reduction}
    out = bce_after_sigmoid.forward(z, y, a, reduction=reduction)
    loss = record(bce, (a_node, y_node), (a, y), params, out)
    if loss.tracked:
        loss.shortcut = record(bce_after_sigmoid, (z_node, y_node, a_node), (z, y, a), params, out)
    return loss
