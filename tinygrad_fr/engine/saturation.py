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


class Shortcut(Node):
    """The loss seen as a function of z, y and a. It is in no graph but through ``.shortcut``."""

    __slots__ = ("inputs", "params", "saved")
    op = bce_after_sigmoid


def exact_log_loss(prediction: Variable, target: Any, reduction: str) -> Node | None:
    """The node of the log loss, or None if ``prediction`` does not come from a sigmoid."""
    a_node = prediction._node if prediction._buffer is None else prediction._current()
    logits, a = a_node.logits, a_node.value
    if logits is None:
        return None
    z_node, z = logits
    y_node, y = source_of(target)
    if type(a) is float:
        z, y, a = np.float64(z), np.float64(y), np.float64(a)
    params = {"reduction": reduction}
    out = bce_after_sigmoid.forward(z, y, a, reduction)
    loss = record(bce, (a_node, y_node), (a, y), params, out)
    if loss.tracked:
        loss.retains = True  # So that backward() stops by, and can report ∂L/∂a.
        shortcut = loss.shortcut = Shortcut()
        shortcut.inputs = z_node, y_node, a_node
        shortcut.saved = out, z, y, a
        shortcut.params = params
        shortcut.value, shortcut.tracked = out, False
    return loss
