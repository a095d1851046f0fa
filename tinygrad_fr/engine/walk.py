"""The backward walk: the chain rule, applied from the loss down to the leaves."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ..ops.indexing import Scattered
from .node import Node, Shares

Sharing = Callable[[Node, Any], Shares]


def walk(
    root: Node,
    seed: Any,
    sharing: Sharing | None = None,
    keep: Callable[[Node, Any], None] | None = None,
) -> dict[Node, Any]:
    """The blame of each leaf under ``root``, which is ∂root/∂leaf times ``seed``.

    A node is deeper than all of its inputs. So by the time the walk comes down to a node's
    depth, everything that used the node has handed over its share, and its blame is complete.

    Args:
        sharing: replaces the way nodes share out their blame, to watch it or to change it.
        keep: is given the blame of each intermediate node that retains it.
    """
    waiting: defaultdict[int, dict[Node, Any]] = defaultdict(dict)
    waiting[root.depth][root] = seed
    for depth in range(root.depth, 0, -1):
        if depth in waiting:
            for node, blame in waiting.pop(depth).items():
                if type(blame) is Scattered:
                    blame = blame.total()
                if keep and node.retains:
                    keep(node, blame)
                for parent, share in sharing(node, blame) if sharing else node.shares(blame):
                    received = waiting[parent.depth]
                    # Where several paths meet, their shares add up.
                    received[parent] = received[parent] + share if parent in received else share
        elif len(waiting) == (0 in waiting):
            break  # Only leaves are left.
    leaves = waiting[0]
    for leaf, blame in leaves.items():
        if type(blame) is Scattered:
            leaves[leaf] = blame.total()
    return leaves


def blame_everywhere(root: Node, seed: Any, sharing: Sharing) -> dict[Node, Any]:
    """The blame of every node that the walk reaches."""
    found = {}

    def watching(node: Node, blame: Any) -> Shares:
        found[node] = blame
        return sharing(node, blame)

    leaves = walk(root, seed, watching)
    return found | leaves
