"""Reads the numbers of samples and of outputs from a graph, where it shows them."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from ...core.node import Node
from ...ops.elementwise import multiply
from ...reading.layers import parameter_behind
from ...reading.network import Network


def weights_of(network: Network) -> dict[Node, list[Node]]:
    """The parameters that multiply something, each with the products that it goes into."""
    products = [node for node in network.nodes if node.op and node.op.kind == "product"]
    weights = defaultdict(list)
    for node in products or (node for node in network.nodes if node.op is multiply):
        left, right = map(parameter_behind, node.inputs[:2])
        for weight in filter(None, (left, right) if left is not right else ()):
            weights[weight].append(node)
    return weights


def sizes_of(network: Network, checked: Collection[Node]) -> tuple[int | None, int | None]:
    """Each weight is multiplied once per sample, whether samples are rows, columns or a loop."""
    weights, costs = weights_of(network), network.costs
    predictions = sum(np.size(cost.weight) for cost in costs)
    if not weights:  # A cost on its own: its last axis holds the outputs.
        shape = np.shape(costs[0].weight) if len(costs) == 1 else ()
        outputs = shape[-1] if shape else predictions
        return (predictions // outputs, outputs) if outputs else (None, None)
    # Data may require a gradient too, but is less likely to be checked, and is larger.
    last = min(weights, key=lambda w: (w not in checked, -network.layer(w), np.size(w.value)))
    products = weights[last]
    terms = 1 if products[0].op is multiply else np.shape(products[0].saved[1])[-1]
    results = sum(np.size(node.value) for node in products)
    samples, predictions = results * terms // max(np.size(last.value), 1), predictions or results
    return (
        (samples, predictions // samples) if samples and not predictions % samples else (None, None)
    )
