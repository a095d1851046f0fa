"""What pictures, explanations and reports read from a graph. Nothing here changes a ``.grad``."""

from collections.abc import Container, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from ..core.backward import blames, seed_for
from ..core.graph import ancestors
from ..core.node import Node
from ..core.variable import Variable
from ..core.walk import Shares, Sharing, shares, walk
from ..ops.indexing import Pieces, in_one_piece
from ..promises.draft import Draft
from ..promises.saturation import down_to_squashing
from ..promises.zero_blame import Paths

# An array filled in a loop has a version for each write. Only the last ones get their blame kept.
_MOST_DRAFT_ELEMENTS = 10**7


class Graph:
    """All that ``root`` was computed from, inputs before results, with values and blames.

    A root of many elements is summed.
    """

    def __init__(self, root: Node) -> None:
        self.root = root
        self.nodes = ancestors(root)
        self.values = _forward_values(self.nodes)
        self._seed = seed_for(root, np.ones(np.shape(root.value)))
        drafts = [node for node in reversed(self.nodes) if type(node.value) is Draft]
        totals = accumulate(node.value.size for node in drafts)
        skipped = [node for node, size in zip(drafts, totals) if size > _MOST_DRAFT_ELEMENTS]
        wanted = set(self.nodes).difference(skipped)
        with np.errstate(all="ignore"):
            self.blames = blames(root, self._seed, wanted) if root.tracked else {}

    @cached_property
    def paths(self) -> Paths:
        return Paths(self.root, self._seed)

    def shares(
        self,
        node: Node,
        blame: Any,
        within: Container[Node] | None = None,
        saved: Sequence[Any] = (),
    ) -> Shares:
        """What a node's own rules pass on, with nothing along a path that was not taken."""
        try:
            found = shares(node, blame, within, saved)
            if not any(type(share) is not Pieces and np.isnan(share).any() for _, share in found):
                return found
        except ArithmeticError:  # Python floats raise where NumPy's give infinity.
            pass
        return self.paths.shares(node, blame, within, saved)

    def slopes(self, node: Node, blame: Any) -> Shares:
        """The same for a local derivative, which is what it is even where no blame arrives."""
        by_rules = self.shares if np.any(self.blames.get(node, 0)) else shares
        return by_rules(node, blame, None, _shaped(node))

    def shortcut_shares(self, loss: Any) -> dict[Node, Any]:
        """The exact share of ∂L/∂z that a loss's shortcut takes past each of its sigmoids."""
        shortcut = loss.shortcut
        delta = shortcut.op.rules[0](self.blames[loss], *shortcut.saved, **shortcut.params)
        return down_to_squashing(loss, loss.inputs[0], delta, self.shares)


def blame_everywhere(root: Node, seed: Any, sharing: Sharing) -> dict[Node, Any]:
    """The blame of every node that a walk reaches, when ``sharing`` passes it on."""
    found: dict[Node, Any] = {}
    for node, blame in walk(root, seed, lambda node, _: sharing(node, found[node])):
        found[node] = in_one_piece(blame)
    return found


def node_of(variable: Any, what: str = "The root") -> Node:
    if not isinstance(variable, Variable):
        raise TypeError(
            f"{what} must be a Value or a Tensor, not {type(variable).__name__}. A result taken "
            "from .data or .item(), or computed from plain arrays alone, has no graph."
        )
    return variable._current()


def _shaped(node: Node) -> list[Any]:
    return [np.float64(x) if type(x) is float else x for x in node.saved]


def _forward_values(nodes: Sequence[Node]) -> dict[Node, Any]:
    """Each node's value as the forward pass saw it, whatever has been written to it since."""
    values = {node: node.saved[0] if node.depth else node.value for node in nodes}
    for node in reversed(nodes):
        for parent, value in zip(node.inputs, node.saved[1:]):
            if parent is not None and not parent.depth:
                values[parent] = value
    return values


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
