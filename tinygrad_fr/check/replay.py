"""Runs the backward walk again as a learner would on paper, mistakes included.

With no fault, the replay gives the textbook gradient. That is autograd's, except that it takes
an activation in one step, and takes a − y after a log loss even if the forward pass saturated.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.node import Node
from ..core.walk import Shares, shares
from ..ops.elementwise import quotient
from ..reading.graph import blame_everywhere
from .activations import Activation, Derivative, Values
from .costs import Cost
from .network import Network


class Slope(NamedTuple):
    """∂L/∂a for one term of a cost, as a learner would write it, and as a function of a and y."""

    text: str
    at: Callable[[Any, Any], Any]


SQUARED = Slope("2(a − y)", lambda a, y: 2 * (a - y))
ABSOLUTE = Slope("sign(a − y)", lambda a, y: np.sign(a - y))
LOG = Slope("(a − y) / (a(1 − a))", lambda a, y: quotient(1 - y, 1 - a) - quotient(y, a))
CATEGORICAL = Slope("−y / a", lambda a, y: -quotient(y, a))


def right_slope(cost: Cost) -> Slope:
    if cost.is_categorical:
        return CATEGORICAL
    return {"squared": SQUARED, "absolute": ABSOLUTE, "log": LOG}[cost.kind]


@dataclass(frozen=True)
class Changes:
    """How a replay departs from the textbook."""

    derivatives: Mapping[Activation, Derivative] = field(default_factory=dict)
    slopes: Mapping[Cost, Slope] = field(default_factory=dict)
    # What a node's rules run on, in place of its saved values.
    operands: Mapping[Node, Any] = field(default_factory=dict)

    def __or__(self, other: Changes) -> Changes:
        return Changes(
            {**self.derivatives, **other.derivatives},
            {**self.slopes, **other.slopes},
            {**self.operands, **other.operands},
        )


def without_costs(network: Network) -> Changes:
    """Leaves only the blame that comes from elsewhere in the loss, such as a penalty."""
    return Changes(slopes=dict.fromkeys(network.costs, Slope("0", lambda a, y: 0 * a)))


def replay(
    network: Network,
    changes: Changes,
    values: Values | None = None,
    disturb: Callable[[Any], Any] | None = None,
) -> dict[Node, Any]:
    """Each node's blame. ``values`` stand in for the forward pass; ``disturb`` alters shares."""
    run = _Replay(network, changes, values or network.values, disturb)
    try:
        blames = run.blames(careful=False)
        if not any(np.isnan(blames.get(node, 0)).any() for node in network.parameters):
            return blames
    except ArithmeticError:  # Python floats raise where NumPy's give infinity.
        pass
    return run.blames(careful=True)


@dataclass
class _Replay:
    network: Network
    changes: Changes
    values: Values
    disturb: Callable[[Any], Any] | None

    def blames(self, careful: bool) -> dict[Node, Any]:
        root, activations, changes = self.network.root, self.network.activations, self.changes
        costs = [cost for cost in self.network.costs if self._is_rewritten(cost)]
        exits = {node: entry for cost in costs for node, entry in cost.exits.items()}
        slopes = {cost: self._blame_prediction(cost) for cost in costs}

        by_rules = self.network.paths.shares if careful else shares

        def sharing(node: Node, blame: Any) -> Shares:
            if node in exits:
                others = {p for p in node.inputs if p and p is not exits[node]}
                found = by_rules(node, blame, others, changes.operands.get(node, ()))
            elif (activation := activations.get(node)) and self._derivative(activation).rule:
                found = [self._through(activation, blame, self.values[node])]
            else:
                passing = node.shortcut or node
                found = by_rules(passing, blame, None, changes.operands.get(passing, ()))
            if node is root:
                found = [*found, *(self._first_share(cost, slopes[cost]) for cost in costs)]
            return [(p, self.disturb(share)) for p, share in found] if self.disturb else found

        seed = np.ones_like(root.value) if np.ndim(root.value) else np.float64(1)
        found = blame_everywhere(root, seed, sharing)
        for cost in costs:
            if cost.prediction and cost.activation:  # Its blame went straight to z.
                found[cost.prediction] = found.get(cost.prediction, 0) + slopes[cost]
        return found

    def _derivative(self, activation: Activation) -> Derivative:
        return self.changes.derivatives.get(activation, activation.derivative)

    def _is_rewritten(self, cost: Cost) -> bool:
        return cost.kind == "log" or cost in self.changes.slopes

    def _blame_prediction(self, cost: Cost) -> Any:
        slope = self.changes.slopes.get(cost) or right_slope(cost)
        terms = slope.at(cost.predicted(self.values), cost.target)
        return np.where(cost.weight == 0, 0, cost.weight * terms)

    def _first_share(self, cost: Cost, blame: Any) -> tuple[Node, Any]:
        activation, a = cost.activation, cost.predicted(self.values)
        if activation is None or activation.derivative.rule is None:
            return cost.prediction, blame  # type: ignore[return-value]
        slope = self.changes.slopes.get(cost) or right_slope(cost)
        cancels = (slope, activation.kind) in ((LOG, "sigmoid"), (CATEGORICAL, "softmax"))
        if cancels and activation not in self.changes.derivatives:
            return activation.source, activation.sign * cost.weight * (a - cost.target)
        return self._through(activation, blame, a)

    def _through(self, activation: Activation, blame: Any, a: Any) -> tuple[Node, Any]:
        values = self.values
        if activation.rectifies:  # Its side of the kink is the one that the forward pass took.
            values = self.network.values
            a = values[activation.output]
        z = activation.sign * values[activation.source]
        return activation.source, activation.sign * self._derivative(activation).rule(blame, z, a)
