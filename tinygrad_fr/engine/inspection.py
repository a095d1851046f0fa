"""What pictures, explanations and reports read from a graph. Nothing here changes a ``.grad``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .backward import seed_for
from .blame import blame_targets, down_to_sigmoids, with_zero_blame_rule
from .node import Node
from .variable import Variable


def node_of(variable: Any, what: str = "The root") -> Node:
    if not isinstance(variable, Variable):
        raise TypeError(
            f"{what} must be a Value or a Tensor, not {type(variable).__name__}. A result taken "
            "from .data or .item(), or computed from plain arrays alone, has no graph."
        )
    return variable._node


def forward_values(nodes: Sequence[Node]) -> dict[Node, Any]:
    """Each node's value as the forward pass saw it, whatever has been written to it since."""
    values = {node: node.saved[0] if node.depth else node.value for node in nodes}
    for node in reversed(nodes):
        for parent, value in zip(node.inputs, node.saved[1:]):
            if parent is not None and not parent.depth:
                values[parent] = value
    return values


def all_blame(root: Node, nodes: Sequence[Node]) -> dict[Node, Any]:
    """∂root/∂node for each of ``nodes`` that blame reaches. A root of many elements is summed."""
    if not root.tracked:
        return {}
    seed = seed_for(root, np.ones(np.shape(root.value)))
    return with_zero_blame_rule(blame_targets, root, seed, set(nodes), None, None)


def shortcut_shares(loss: Any, blame: Any) -> dict[Node, Any]:
    """The exact share of ∂L/∂z that a loss's shortcut takes past each of its sigmoids."""
    shortcut = loss.shortcut
    delta = shortcut.op.rules[0](blame, *shortcut.saved, **shortcut.params)
    return down_to_sigmoids(loss, loss.inputs[0], delta)


def first_non_finite(nodes: Sequence[Node], values: dict[Node, Any]) -> Node | None:
    """Where the NaN or infinity in the last of ``nodes`` began, or None if that one is finite.

    Only a trail of non-finite values is followed, so a branch that was rejected is not accused.
    """
    node = nodes[-1]
    if _is_finite(values[node]):
        return None
    while True:
        broken = [p for p in node.inputs if p is not None and not _is_finite(values[p])]
        if not broken:
            return node
        node = broken[0]


def _is_finite(value: Any) -> bool:
    return bool(np.isfinite(value).all())
