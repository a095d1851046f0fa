"""Keeps a huge graph readable: the boxes nearest to the root, and a count of the rest."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from ..core.node import Node
from ..text.language import Phrase
from ..text.numbers import count
from .boxes import Box
from .folding import Fold, Folding

_FAR_LEAVES = 4  # How many leaves a summary still shows from the far end of the graph.
_COMMONEST_OPS = 4

_LEFT_OUT = Phrase("Operations left out: {ops}", "Opérations omises\xa0: {ops}")
_LEAVES_LEFT_OUT = Phrase(
    "Inputs and parameters left out: {leaves}", "Entrées et paramètres omis\xa0: {leaves}"
)


def what_fits(
    nodes: Sequence[Node], folding: Folding, path: Collection[Node], wrt: Node | None, room: int
) -> tuple[dict[Node, Fold], list[Node]]:
    """The boxes that show their formula and their arrows, and then all the boxes to show."""
    root = nodes[-1]
    folds, shown = folding.nearest(root, room, room, lambda node: True)
    if all(node in folds for node in shown if node.depth):
        return folds, shown
    # A summary is only readable if it is much smaller than the largest whole picture.
    room, reach = room // 3, max(room // 20, 1)
    folds, shown = folding.nearest(root, room, reach, lambda node: not wrt or node in path)
    leaves = [node for node in nodes if not node.depth and (node.tracked or node.name)]
    leaves.sort(key=lambda leaf: not leaf.name)
    return folds, shown + ([wrt] if wrt else leaves[:_FAR_LEAVES])


def left_out(nodes: Sequence[Node], boxes: Mapping[Node, Box], lang: str) -> list[str]:
    """Mark the boxes that touch what is not shown, and say what that is."""
    inside = {node for box in boxes.values() for node in box.nodes}
    hidden = [node for node in nodes if node.depth and node not in inside]
    if not hidden:
        return []
    used = {parent for node in hidden for parent in node.inputs if parent}
    for box in boxes.values():
        box.from_hidden = bool(box.node.depth) and not box.nodes
        box.to_hidden = box.node in used
    ops = Counter(node.op.name for node in hidden if node.op)
    kinds = [f"{count(n, lang)} {op}" for op, n in ops.most_common(_COMMONEST_OPS)]
    lines = [
        _LEFT_OUT(lang, ops=count(len(hidden), lang)),
        ", ".join(kinds + ["…"] * (len(ops) > _COMMONEST_OPS)),
    ]
    if leaves := sum(not node.depth and node not in boxes for node in used):
        lines.append(_LEAVES_LEFT_OUT(lang, leaves=count(leaves, lang)))
    return lines
