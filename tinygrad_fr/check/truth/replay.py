"""Runs the backward walk again as a learner would on paper, mistakes included.

With no fault, the replay gives the textbook gradient. That is autograd's, except that it takes
an activation in one step, and takes a − y after a log loss even if the forward pass saturated.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ...core.node import Node
from ...core.walk import Shares, shares, walk
from ...ops.indexing import in_one_piece
from ...promises.draft import Draft
from ...reading.activations import Activation, Derivative
from ...reading.again import Values
from ...reading.costs import CATEGORICAL, LOG, Cost
from ...reading.network import Network


class Changes(NamedTuple):
    """How a replay departs from the textbook."""

    # In place of ∂a/∂z for an activation, or of ∂L/∂a for a cost.
    derivatives: Mapping[Any, Derivative] = {}
    saved: Mapping[Node, Any] = {}  # What a node's rules run on, in place of its own values.

    def __or__(self, other: Changes) -> Changes:
        return Changes({**self.derivatives, **other.derivatives}, {**self.saved, **other.saved})


def replay(
    network: Network,
    changes: Changes,
    values: Values | None = None,
    disturb: Callable[[Any], Any] = lambda share: share,
) -> dict[Node, Any]:
    """Each node's blame. ``values`` stand in for the forward pass; ``disturb`` alters shares."""
    run = _Replay(network, changes, values or network.values, disturb)
    with suppress(ArithmeticError):  # Python floats raise where NumPy's give infinity.
        blames = run.blames(shares)
        if not any(np.isnan(blames.get(node, 0)).any() for node in network.parameters):
            return blames
    return run.blames(network.paths.shares)


class _Replay(NamedTuple):
    network: Network
    changes: Changes
    values: Values
    disturb: Callable[[Any], Any]

    def blames(self, by_rules: Callable[..., Shares]) -> dict[Node, Any]:
        network, saved = self.network, self.changes.saved
        slopes = {
            cost: self._blame_prediction(cost) for cost in filter(self._is_rewritten, network.costs)
        }
        exits = {node: entry for cost in slopes for node, entry in cost.exits.items()}
        found: dict[Node, Any] = {}

        def sharing(node: Node, blame: Any) -> Shares:
            blame, passing = found.get(node, blame), node.shortcut or node
            if node in exits:
                others = {p for p in node.inputs if p and p is not exits[node]}
                passed = by_rules(node, blame, others, saved.get(node, ()))
            elif (activation := network.activations.get(node)) and self._derivative(
                activation
            ).rule:
                passed = [self._through(activation, blame, self.values[node])]
            else:
                passed = by_rules(passing, blame, None, saved.get(passing, ()))
            if node is network.root:
                passed = [*passed, *map(self._first_share, slopes, slopes.values())]
            return [(parent, self.disturb(share)) for parent, share in passed]

        for node, blame in walk(network.root, np.asarray(network.seed)[()], sharing):
            if type(node.value) is not Draft:
                found[node] = in_one_piece(blame)
        for cost, slope in slopes.items():
            if cost.prediction and cost.activation:  # Its blame went straight to z.
                found[cost.prediction] = found.get(cost.prediction, 0) + slope
        return found

    def _derivative(self, of: Activation | Cost) -> Derivative:
        return self.changes.derivatives.get(of, of.derivative)

    def _is_rewritten(self, cost: Cost) -> bool:
        """The built-in log loss of a softmax does not cancel to a − y, so its own rules stay."""
        changed = self.changes.derivatives
        softmax = cost.prediction and self.network.activations.get(cost.prediction)
        return cost in changed or (
            cost.kind == "log" and bool(cost.activation or softmax in changed)
        )

    def _blame_prediction(self, cost: Cost) -> Any:
        terms = self._derivative(cost).rule(cost.predicted(self.values), cost.target)
        return np.where(cost.weight == 0, 0, cost.weight * terms)

    def _first_share(self, cost: Cost, blame: Any) -> tuple[Node, Any]:
        activation, a = cost.activation, cost.predicted(self.values)
        if activation is None or activation.derivative.rule is None:
            return cost.prediction, blame  # type: ignore[return-value]
        cancels = (self._derivative(cost), activation.kind) in (
            (LOG, "sigmoid"),
            (CATEGORICAL, "softmax"),
        )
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
