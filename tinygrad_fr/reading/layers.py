"""Finds the course's layers, o = Wx + B and then y = f(o), in a model or in plain NumPy."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from ..core.node import Node
from ..nn.layers import Dropout
from ..ops.elementwise import add, subtract
from ..ops.products import linear, matmul
from ..text.language import Phrase
from .activations import Activation
from .again import Values
from .graph import Graph
from .models import ModuleCall, module_calls

_LAYER = Phrase("Layer {number}", "Couche {number}")


class Layer(NamedTuple):
    number: int
    sums: list[Node]  # Its o: one for each time that it ran, and none in a network of Values.
    description: str  # Its modules, if it has some.

    def title(self, lang: str) -> str:
        is_module = self.description and not self.sums
        return f"Module {self.number}" if is_module else _LAYER(lang, number=self.number)


class Layers:
    """Each weighted sum, or other module with parameters, starts a layer.

    Values have no such op, so in a graph without any, each activation ends a layer instead.

    Attributes:
        numbers: the layer of each node, from 1. What follows the last one counts as one more.
        letters: which nodes are the x, W, B, o or y of their layer.
        shown: the layers by number, or nothing if the graph does not look like a network.
    """

    def __init__(self, graph: Graph, activations: Mapping[Node, Activation]) -> None:
        self.calls = calls = list(module_calls(graph.nodes))
        sums = _weighted_sums(graph)
        modules = {call.output: call.inputs for call in calls if list(call.module.parameters())}
        starts = sums.keys() | modules.keys()
        ends = {*activations, *_other_activations(graph, calls, modules, activations)}
        counts = _count(graph.nodes, starts or ends, modules)
        anchors = starts | ends | {call.output for call in calls}

        # Any other node is part of the first layer that uses it.
        self.numbers: dict[Node, int] = {}
        for node in reversed(graph.nodes):
            above = [self.numbers[user] for user in graph.users[node]] or [counts[graph.root] + 1]
            self.numbers[node] = (node in anchors and counts[node]) or min(above)

        self.letters = {node: "y" for node in ends | modules.keys() if starts and counts[node]}
        for end in ends & activations.keys():
            self.letters.pop(activations[end].source, None)
        for o, parts in reversed(sums.items()):  # A layer used twice keeps its first names.
            self.letters |= {n: k for n, k in parts.items() if n and (k != "x" or counts[o] == 1)}
            self.letters[o] = "o"
            self.numbers |= {node: 1 for node in parts if node and self.letters.get(node) == "x"}

        weighted = {self.numbers[node] for node in graph.parameters} - {counts[graph.root] + 1}
        is_network = modules or (sums and (ends or counts[graph.root] > 1)) or len(weighted) > 1
        self.letters = self.letters if is_network else {}
        self.shown = {
            k: Layer(
                k,
                [o for o in sums if counts[o] == k],
                " → ".join(dict.fromkeys(c.label for c in calls if counts[c.output] == k)),
            )
            for k in (range(1, counts[graph.root] + 1) if is_network else ())
        }


def parameter_behind(node: Node | None) -> Node | None:
    """The parameter that ``node`` is, or is a transposed or reshaped view of."""
    while node is not None and node.op and node.op.kind == "move" and len(node.inputs) == 1:
        node = node.inputs[0]
    return node if node is not None and node.tracked and not node.depth else None


def _weighted_sums(graph: Graph) -> dict[Node, dict[Node | None, str]]:
    """Each o, with the letters of what it is made of."""
    sums: dict[Node, dict[Node | None, str]] = defaultdict(dict)
    for node in graph.nodes:
        if node.op is linear:
            sums[node] = dict(zip(graph.sources(node), "xWB"))
        elif node.op is matmul and len({*map(parameter_behind, node.inputs)}) == 2:
            left, right = map(parameter_behind, node.inputs)
            x = graph.sources(node)[bool(left)]
            parts = {} if left and right else {left or right: "W", x: "x"}
            while len(users := graph.users[node]) == 1 and users[0].op in (add, subtract):
                other = users[0].inputs[users[0].inputs[0] is node]
                if not (parameter_behind(other) or (other and other.op is matmul)):
                    break
                parts[parameter_behind(other)], node = "B", users[0]
            sums[node] |= parts
    return sums


def _other_activations(
    graph: Graph, calls: list[ModuleCall], modules: Values, known: Mapping[Node, Activation]
) -> Iterator[Node]:
    """Whatever function or module a model applies to a layer's output, such as LogSoftmax."""
    bare = modules.keys() - {activation.source for activation in known.values()}
    for module, _, inputs, output in calls:
        if len(inputs) == 1 and inputs[0] in bare and output not in modules:
            bare.remove(inputs[0])
            yield from () if isinstance(module, Dropout) else [output]
    for user, *others in filter(None, map(graph.users.get, bare)):
        if not others and len(user.inputs) == 1 and user.op.kind in ("elementwise", "other"):  # type: ignore[union-attr]
            yield user


def _count(nodes: list[Node], marks: Container[Node], modules: Values) -> dict[Node | None, int]:
    """The most ``marks`` on a path up to each node. A module is one, whatever it holds."""
    counts: dict[Node | None, int] = defaultdict(int)
    for node in nodes:
        counts[node] = max([counts[parent] for parent in node.inputs], default=0)
        if node in modules:
            counts[node] = max([counts[node], 1, *(counts[x] + 1 for x in modules[node])])
        elif node in marks:
            counts[node] += 1
    return counts
