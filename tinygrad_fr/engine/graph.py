"""Questions about the shape of a graph."""

from collections.abc import Collection, Iterable
from operator import attrgetter

from .node import Node, ReleasedGraphError


def ancestors(root: Node, *, shortcuts: bool = False, floor: int = 0) -> list[Node]:
    """``root`` and all it was computed from, down to depth ``floor``, inputs before results."""
    found = [root]
    seen = {root, None}
    for node in found:
        if node.depth <= floor:
            continue
        if node.op is None:
            raise ReleasedGraphError
        for parent in all_inputs(node) if shortcuts else node.inputs:
            if parent not in seen:
                seen.add(parent)
                found.append(parent)  # type: ignore[arg-type]
    found.reverse()
    found.sort(key=attrgetter("depth"))
    return found


def all_inputs(node: Node) -> Iterable[Node | None]:
    return (*node.inputs, *node.shortcut.inputs) if node.shortcut else node.inputs


def between(root: Node, targets: Collection[Node]) -> set[Node]:
    """The targets, and the nodes on a path from one of them to ``root``."""
    on_path = set(targets)
    floor = min((target.depth for target in targets), default=0)
    for node in ancestors(root, shortcuts=True, floor=floor):
        if not on_path.isdisjoint(all_inputs(node)):
            on_path.add(node)
    return on_path
