"""Questions about the shape of a graph."""

from collections.abc import Collection, Iterable
from operator import attrgetter

from .node import Node, ReleasedGraphError

by_depth = attrgetter("depth")


def reachable(roots: Iterable[Node], shortcuts: bool = False, floor: int = 0) -> list[Node]:
    """The roots and the nodes under them, down to depth ``floor``, inputs before results."""
    found = list(roots)
    seen: set[Node | None] = {*found, None}
    for node in found:
        if node.depth > floor:
            for parent in _all_inputs(node) if shortcuts and node.shortcut else node.inputs:
                if parent not in seen:
                    seen.add(parent)
                    found.append(parent)  # type: ignore[arg-type]
    found.reverse()
    found.sort(key=by_depth)
    return found


def reaches_tracked_leaf(root: Node) -> bool:
    found, seen = [root], set()
    for node in found:
        if node.tracked and node not in seen:
            if node.op is None:
                return True
            seen.add(node)
            found += filter(None, node.inputs)
    return False


def computed_from(sources: Iterable[Node], nodes: Iterable[Node]) -> set[Node]:
    """The sources, and those of ``nodes`` that depend on one. Inputs must come before results."""
    found = set(sources)
    for node in nodes:
        if not found.isdisjoint(_all_inputs(node)):
            found.add(node)
    return found


def between(root: Node, targets: Collection[Node]) -> set[Node]:
    """The targets, and the nodes on a path from one of them to ``root``."""
    floor = min([target.depth for target in targets], default=0)
    nodes = reachable([root], True, floor)
    if any(node.depth > floor and node.op is None for node in nodes):
        raise ReleasedGraphError
    return computed_from(targets, nodes)


def _all_inputs(node: Node) -> Iterable[Node | None]:
    return (*node.inputs, *node.shortcut.inputs) if node.shortcut else node.inputs
