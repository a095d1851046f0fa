"""Kinks, such as ReLU at 0. There is no derivative there, so the slope of either side is right."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.node import Node
from ...core.walk import shares
from ...ops import activations, elementwise, losses, reductions
from ...reading.activations import Activation, Derivative
from ...reading.again import forward
from ...reading.network import Network
from .replay import Changes

KINKED = frozenset(
    {
        *(activations.relu, activations.leaky_relu, losses.mae),
        *(elementwise.absolute, elementwise.maximum, elementwise.minimum, elementwise.clip),
        *(reductions.largest, reductions.smallest),
    }
)
_TINY = float(np.finfo(np.float32).tiny)


class Kinks:
    """The ops of a network that stand on a kink, to within rounding of size ``eps``."""

    def __init__(self, network: Network, eps: float) -> None:
        self.eps = eps
        self.rectifiers = [
            activation
            for activation in network.activations.values()
            if activation.rectifies
            and np.any(abs(z := network.values[activation.source]) <= self._reach(z))
        ]
        self.others = [
            node
            for node in network.blames
            if node.op in KINKED
            and node not in network.activations
            and self._slopes_differ(node, network.blames[node])
        ]
        ops = [node.op.name for node in self.others if node.op]
        self.names = sorted({*ops, *(activation.kind for activation in self.rectifiers)})

    def conventions(self) -> Iterator[Changes]:
        """The other ways to choose a side."""
        for rectifier_side in (-1, 1) if self.rectifiers else (0,):
            for side in (0, -1, 1) if self.others else (0,):
                yield Changes(
                    {each: self._one_sided(each, rectifier_side) for each in self.rectifiers},
                    {node: self._nudged(node, side) for node in self.others if side},
                )

    def _reach(self, x: Any) -> Any:
        largest = np.max(abs(x), initial=0, where=np.isfinite(x))
        return max(2 * self.eps * float(largest), _TINY)

    def _one_sided(self, activation: Activation, side: int) -> Derivative:
        def rule(g: Any, z: Any, a: Any) -> Any:
            z = np.float64(z) + 2 * side * self._reach(z)
            return activation.derivative.rule(g, z, z)

        return Derivative(activation.derivative.text, rule)

    def _nudged(self, node: Node, side: int) -> list[Any]:
        """The node's saved values, had its first tracked input been a little to one side."""
        inputs = list(node.saved[1:])
        position = next(i for i, parent in enumerate(node.inputs) if parent and parent.tracked)
        x = np.asarray(inputs[position], np.float64)
        step = np.maximum(2 * self.eps * abs(x), _TINY)
        if node.op in (reductions.largest, reductions.smallest):  # So that one end of a tie wins.
            step = step * np.arange(x.size).reshape(x.shape)
        inputs[position] = x + side * step
        return [forward(node, inputs), *inputs]

    def _slopes_differ(self, node: Node, blame: Any) -> bool:
        left, right = (shares(node, blame, saved=self._nudged(node, side)) for side in (-1, 1))
        return any(np.any(abs(a - b) > 0) for (_, a), (_, b) in zip(left, right))
