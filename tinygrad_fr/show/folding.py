"""Decides which nodes get a box, and which of the boxes a huge graph has room for."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.node import Node
from ..ops.elementwise import add, divide, multiply, negative, power, square, subtract
from ..ops.products import linear, matmul

# A box holds a log loss written by hand, but not a function of a function of a function.
_MOST_OPS = 14
_MOST_NESTED = 2
_ARROWS_PER_BOX = 3  # On average. A denser picture is unreadable, and slow to lay out.
_ARITHMETIC = frozenset({add, subtract, multiply, divide, negative, power, square})


class Fold(NamedTuple):
    """What one box stands for."""

    nodes: list[Node]  # Its own node, then the unnamed ones that only it uses.
    inputs: list[Node]  # The boxes that they read, from left to right.


class Folding:
    """Named, shared and ``wanted`` nodes get a box. The others fold into the node they feed."""

    def __init__(self, nodes: Sequence[Node], wanted: Collection[Node], every_op: bool) -> None:
        self._constants: dict[Any, Node] = {}
        self._folded: set[Node | None] = set()
        self._wanted = wanted
        if not every_op:
            self._fold(nodes)

    def _fold(self, nodes: Sequence[Node]) -> None:
        uses = Counter(parent for node in nodes for parent in node.inputs)
        results = [node for node in nodes if node.depth]
        free = {n for n in results if uses[n] == 1 and not n.name and n not in self._wanted}
        free -= {node for node in free if node.op and node.op.variadic}
        # A long expression is best cut where a learner would cut it: after each function.
        free -= {node for node in _in_long_expressions(results, free) if _is_function(node)}
        size: dict[Any, int] = {}
        for node in results:
            ops = 1
            for part in sorted((p for p in node.inputs if p in size), key=size.__getitem__):
                if ops + size[part] <= _MOST_OPS:
                    ops += size[part]
                    self._folded.add(part)
            if node in free:
                size[node] = ops

    def sources(self, node: Node) -> list[Node | None]:
        """A node's inputs, with a leaf for each plain array, and None for each bare number."""
        return [self._source(*pair) for pair in zip(node.inputs, node.saved[1:])]

    def _source(self, parent: Node | None, value: Any) -> Node | None:
        if parent and (parent.depth or parent.tracked or parent.name or parent in self._wanted):
            return parent
        if not np.ndim(value):
            return None
        # Recording copies a plain array at each use, so only its content says it is the same one.
        content = value.shape, value.dtype, value.tobytes()
        return parent or self._constants.setdefault(content, Node(value))

    def fold_of(self, box: Node) -> Fold:
        nodes, inputs, pending = [], [], [box]
        while pending:
            node = pending.pop()
            if node is box or node in self._folded:
                nodes.append(node)
                pending += filter(None, reversed(self.sources(node)))
            else:
                inputs.append(node)
        return Fold(nodes, list(dict.fromkeys(inputs)))

    def nearest(
        self, root: Node, room: int, reach: int, worth_opening: Callable[[Node], bool]
    ) -> tuple[dict[Node, Fold], list[Node]]:
        """The boxes closest to ``root``: those whose inputs all fit, and then all of them."""
        opened = {}
        arrows_left = _ARROWS_PER_BOX * room
        distance = {root: 0}
        queue = deque([root])
        while queue:
            box = queue.popleft()
            if box.depth and distance[box] < reach and worth_opening(box):
                fold = self.fold_of(box)
                new = [parent for parent in fold.inputs if parent not in distance]
                if len(distance) + len(new) <= room and len(fold.inputs) <= arrows_left:
                    arrows_left -= len(fold.inputs)
                    opened[box] = fold
                    distance.update(dict.fromkeys(new, distance[box] + 1))
                    queue += new
        return opened, list(distance)


def _in_long_expressions(results: Sequence[Node], free: Collection[Node]) -> set[Node]:
    """The nodes of the expressions that nest too many functions and products to fit in one box."""
    nesting: dict[Node, int] = {}
    for node in results:
        inner = max([nesting[p] for p in node.inputs if p and p in free], default=0)
        nesting[node] = inner + (_is_function(node) or node.op in (matmul, linear))
    long: set[Node] = set()
    for node in reversed(results):
        if node in long or nesting[node] > _MOST_NESTED:
            long.update(p for p in node.inputs if p and p in free)
    return long


def _is_function(node: Node) -> bool:
    assert node.op is not None
    return node.op.kind in ("elementwise", "other") and node.op not in _ARITHMETIC
