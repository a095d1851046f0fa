"""Reads a graph the way a course would: as layers, activations and a cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from ..core.node import Node
from ..nn.naming import parameter_names
from ..ops import elementwise
from ..reading.graph import Graph
from .activations import find_activations
from .costs import find_costs


class Network(Graph):
    """A loss with its graph, its exact gradients, and what could be recognised in it."""

    def __init__(self, root: Node) -> None:
        super().__init__(root)
        self.activations = find_activations(self.nodes, self.values)
        self.costs = find_costs(self.nodes, self.blames, self.activations)
        self.parameters = [node for node in self.nodes if node.tracked and not node.depth]
        self.eps = precision_of(*(self.values[node] for node in self.nodes if node.tracked))
        self.names = parameter_names(self.nodes) | {n: n.name for n in self.nodes if n.name}

    @cached_property
    def users(self) -> dict[Node, list[Node]]:
        """The nodes that each node is an input of."""
        users = defaultdict(list)
        for node in self.nodes:
            for parent in filter(None, dict.fromkeys(node.inputs)):
                users[parent].append(node)
        return users

    @cached_property
    def layers(self) -> dict[Node, int]:
        """The layer of each node, counted from 1. A layer ends with its activation."""
        passed: dict[Node | None, int] = {None: 0}
        for node in self.nodes:
            below = max((passed[parent] for parent in node.inputs), default=0)
            passed[node] = below + (node in self.activations)
        layers: dict[Node, int] = {}
        for node in reversed(self.nodes):
            above = min((layers[user] for user in self.users[node]), default=passed[self.root] + 1)
            layers[node] = passed[node] if node in self.activations else above
        return layers

    @cached_property
    def distances(self) -> dict[Node, int]:
        """How many times blame is passed back through weights on its way to each node."""
        distances: dict[Node, int] = defaultdict(int)
        for node in reversed(self.nodes):
            weighs = _multiplies(node) and any(map(parameter_behind, node.inputs))
            for parent in filter(None, node.inputs):
                step = weighs and not parameter_behind(parent)
                distances[parent] = max(distances[parent], distances[node] + step)
        return distances

    @cached_property
    def weights(self) -> dict[Node, list[Node]]:
        """The parameters that multiply something, each with the products that it goes into."""
        products = [node for node in self.nodes if node.op and node.op.kind == "product"]
        weights = defaultdict(list)
        for node in products or filter(_multiplies, self.nodes):
            left, right = map(parameter_behind, node.inputs[:2])
            for weight in filter(None, (left, right) if left is not right else ()):
                weights[weight].append(node)
        return dict(weights)

    def sizes(self, checked: Collection[Node]) -> tuple[int | None, int | None]:
        """The numbers of samples and of outputs, where the graph shows them.

        Each weight is multiplied once per sample, whether samples are rows, columns or a loop.
        """
        predictions = sum(np.size(cost.weight) for cost in self.costs)
        if not self.weights:  # A cost on its own: its last axis holds the outputs.
            shape = np.shape(self.costs[0].weight) if len(self.costs) == 1 else ()
            outputs = shape[-1] if shape else predictions
            return (predictions // outputs, outputs) if outputs else (None, None)
        # Data may require a gradient too, but is less likely to be checked, and is larger.
        last = min(
            self.weights, key=lambda w: (w not in checked, self.distances[w], np.size(w.value))
        )
        products = self.weights[last]
        samples = sum(map(_multiplications, products)) // max(np.size(last.value), 1)
        predictions = predictions or sum(np.size(node.value) for node in products)
        if not samples or predictions % samples:
            return None, None
        return samples, predictions // samples

    def label(self, node: Node) -> str:
        """A node's name, or else what tells it from the others."""
        if node in self.names:
            return self.names[node]
        is_value = type(node.value) is float
        return f"Value({node.value:.4g})" if is_value else f"Tensor{node.value.shape}"

    def place(self, node: Node) -> tuple[int, ...]:
        """Sorts parameters before other nodes, and those nearest the loss first."""
        return bool(node.depth), -self.layers.get(node, 0), self.distances[node]

    def exact(self, node: Node) -> Any:
        """∂loss/∂node, which is zero where blame does not arrive."""
        return self.blames[node] if node in self.blames else np.zeros_like(node.value)


def precision_of(*arrays: Any) -> float:
    """The ε of the least precise of ``arrays``."""
    dtypes = {getattr(array, "dtype", None) for array in arrays} - {None}
    floats = [dtype for dtype in dtypes if dtype and dtype.kind == "f"]
    return max(float(np.finfo(dtype).eps) for dtype in (np.float64, *floats))


def parameter_behind(node: Node | None) -> Node | None:
    """The parameter that ``node`` is, or is a transposed or reshaped view of."""
    while node is not None and node.op and node.op.kind == "move" and len(node.inputs) == 1:
        node = node.inputs[0]
    return node if node is not None and node.tracked and not node.depth else None


def _multiplies(node: Node) -> bool:
    return node.op is elementwise.multiply or bool(node.op and node.op.kind == "product")


def _multiplications(node: Node) -> int:
    terms = 1 if node.op is elementwise.multiply else np.shape(node.saved[1])[-1]
    return int(np.size(node.value) * terms)
