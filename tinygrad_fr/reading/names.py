"""A different name for each box: the user's, else the course's, else an automatic one."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import count

from ..core.node import Node
from ..ops.activations import sigmoid
from ..ops.losses import mae, mse
from .layers import Layer

Sources = Callable[[Node], Sequence[Node | None]]


def names_for(boxes: Sequence[Node], suggested: Mapping[Node, str]) -> dict[Node, str]:
    names: dict[Node, str] = {}
    uses = Counter[str]()
    for node in boxes:
        if node.name:
            uses[node.name] += 1
            names[node] = node.name + f"#{uses[node.name]}" * (uses[node.name] > 1)
    taken = set(names.values())
    stems = {node: suggested.get(node) or _stem(node) for node in boxes if node not in names}
    sharing = Counter(stems.values())
    for node, stem in stems.items():
        if sharing[stem] > 1 or stem in taken:
            prefix = stem + "#" * (len(stem) > 1)
            stem = next(f"{prefix}{n}" for n in count(1) if f"{prefix}{n}" not in taken)
        names[node] = stem
        taken.add(stem)
    return names


def _stem(node: Node) -> str:
    if node.depth:
        return "a" if node.op is sigmoid else "u"
    return "p" if node.tracked else "c"


def course_names(
    root: Node, boxes: Sequence[Node], layers: Sequence[Layer], sources: Sources
) -> dict[Node, str]:
    """The perceptron's z, a, y and L, or the multilayer network's o, y, e and C."""
    is_network = len(layers) > 1 or (bool(layers) and root.op in (mse, mae))
    names: dict[Node | None, str] = {}
    for node in boxes:
        if node.op is sigmoid and node.inputs[0] and node.inputs[0].depth:
            names[node.inputs[0]] = "z"
        elif node.op and node.op.kind == "loss":
            names[sources(node)[1]] = "e" if is_network or node.op in (mse, mae) else "y"
    shown = set(boxes)
    for layer in reversed(layers):  # A layer used twice keeps the names of its first use.
        if shown.isdisjoint([layer.o, layer.y, *layer.parameters]):
            continue
        k = layer.number
        W, B, o, y = (f"W{k}", f"B{k}", f"o{k}", f"y{k}") if is_network else ("W", "b", "z", "a")
        names[layer.y] = y
        if layer.is_linear:
            names.update(zip([layer.o, *layer.o.inputs[1:]], [o, W, B]))
            if k == 1 and (x := sources(layer.o)[0]):
                names[x] = "X" if x.value.ndim > 1 else "x"
    names.setdefault(root, "C" if is_network else "L")
    return {node: name for node, name in names.items() if node}
