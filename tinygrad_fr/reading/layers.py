"""Finds the course's layers in a graph: o = Wx + B, then y = σ(o)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.node import Node
from ..nn.layers import Dropout, Linear
from ..nn.naming import LayerCall, layer_calls
from ..ops.products import linear
from ..text.language import Phrase

_LAYER = Phrase("Layer {number}", "Couche {number}")


@dataclass(eq=False)
class Layer:
    """One call of a module with parameters, and the calls without any that follow it."""

    number: int
    calls: list[LayerCall]
    parameters: set[Node]
    o: Node
    y: Node  # The same node as o, where no activation follows.
    is_linear: bool

    def title(self, lang: str) -> str:
        return _LAYER(lang, number=self.number) if self.is_linear else f"Module {self.number}"

    def description(self) -> str:
        """Its modules, as printing the model shows them."""
        return " → ".join(
            f"({call.name}) " * bool(call.name)
            + f"{type(call.module).__name__}({call.module.extra_repr()})".removesuffix("()")
            for call in self.calls
        )


def layers_of(nodes: Sequence[Node]) -> list[Layer]:
    layers: list[Layer] = []
    ending_at: dict[Node, Layer] = {}
    parameters: dict[int, set[Node]] = {}  # Of each module, which may be called many times.
    for call in layer_calls(nodes):
        key = id(call.module)
        if key not in parameters:
            parameters[key] = {parameter._node for parameter in call.module.parameters()}
        if parameters[key]:
            o = call.output
            is_linear = isinstance(call.module, Linear) and o.op is linear
            layer = Layer(len(layers) + 1, [call], parameters[key], o, o, is_linear)
            layers.append(layer)
        elif len(call.inputs) == 1 and call.inputs[0] in ending_at:
            layer = ending_at.pop(call.inputs[0])
            layer.calls.append(call)
            if layer.y is layer.o and not isinstance(call.module, Dropout):
                layer.y = call.output
        else:
            continue
        ending_at[call.output] = layer
    _find_function_activations(nodes, [layer for layer in layers if layer.y is layer.o])
    return layers


def _find_function_activations(nodes: Sequence[Node], layers: list[Layer]) -> None:
    """An activation may be a plain function, as in ``tg.relu(self.hidden(x))``."""
    users = defaultdict(list)
    for node in nodes if layers else ():
        for parent in node.inputs:
            users[parent].append(node)
    for layer in layers:
        if len(users[layer.o]) == 1:
            user = users[layer.o][0]
            if len(user.inputs) == 1 and user.op and user.op.kind in ("elementwise", "other"):
                layer.y = user


def members(layers: Sequence[Layer]) -> dict[Node, Layer]:
    """The layer that computed each node, or that first used it as a parameter."""
    owner: dict[Node, Layer] = {}
    for layer in layers:
        inputs, own = layer.calls[0].inputs, layer.parameters
        pending = [layer.y, layer.calls[-1].output]
        while pending:
            node = pending.pop()
            if node not in owner and node not in inputs and (node.depth or node in own):
                owner[node] = layer
                pending += filter(None, node.inputs)
    return owner
