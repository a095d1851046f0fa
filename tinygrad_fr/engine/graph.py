"""Questions about the shape of a graph."""

from collections.abc import Collection, Iterable
from operator import attrgetter

from .node import Node, ReleasedGraphError


def ancestors(root: Node) -> list[Node]:
    """``root`` and all that it was computed from, inputs before results."""
    nodes = reachable([root])
    if any(node.depth and node.op is None for node in nodes):
        raise ReleasedGraphError
    return nodes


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
    found.sort(key=attrgetter("depth"))
    return found


def between(root: Node, targets: Collection[Node]) -> set[Node] | None:
    """The nodes on a path from a target to ``root``, or None if every tracked node is on one."""
    on_path = set(targets)
    floor = min([target.depth for target in targets], default=0)
    nodes = reachable([root], True, floor)
    for node in nodes if floor == 0 else ():
        if node.depth:
            return None  # Every tracked leaf is a target.
        if node.tracked and node not in on_path:
            break
    for node in nodes:
        if node.depth > floor and node.op is None:
            raise ReleasedGraphError
        if not on_path.isdisjoint(_all_inputs(node)):
            on_path.add(node)
    return on_path


def _all_inputs(node: Node) -> Iterable[Node | None]:
    return (*node.inputs, *node.shortcut.inputs) if node.shortcut else node.inputs
