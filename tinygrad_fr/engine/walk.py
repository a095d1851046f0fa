"""The backward walk: the chain rule, applied from the loss down to the leaves."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from ..ops.indexing import Scattered
from .node import Node, Shares

Sharing = Callable[[Node, Any], Shares]


def walk(root: Node, seed: Any, sharing: Sharing | None = None) -> Iterator[tuple[Node, Any]]:
    """Yield each node under ``root`` with its blame, which is ∂root/∂node times ``seed``.

    A node is deeper than all of its inputs. So by the time the walk comes down to a node's
    depth, everything that used the node has handed over its share, and the blame is complete.

    ``sharing`` replaces the way nodes share out their blame, to watch it or to change it.
    """
    waiting: defaultdict[int, dict[Node, Any]] = defaultdict(dict)
    waiting[root.depth][root] = seed
    for depth in range(root.depth, -1, -1):
        if depth not in waiting:
            if not waiting:
                return
            continue
        for node, blame in waiting.pop(depth).items():
            if type(blame) is Scattered:
                blame = blame.total()
            yield node, blame
            if depth:
                for parent, share in sharing(node, blame) if sharing else node.shares(blame):
                    received = waiting[parent.depth]
                    # Where several paths meet, their shares add up.
                    received[parent] = received[parent] + share if parent in received else share
