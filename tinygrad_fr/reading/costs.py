"""Finds where a graph compares predictions with targets, in a built-in loss or a written one.

A written loss is read from its blame. In −Σ [y log a + (1 − y) log(1 − a)] / m, the blame of
log a is −y/m and that of log(1 − a) is −(1 − y)/m, however the sum and the mean were spelled.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.node import Node
from ..core.op import Op
from ..core.walk import Shares, shares
from ..ops import activations as ops
from ..ops import elementwise, losses, products, reductions, shapes
from .activations import SIGMOID, Activation, Derivative, softmax_along
from .again import Values, walk_until

_LARGEST_GUARD = 1e-3  # A constant up to this size is an ε, there to keep a log finite.
_CLAMPS = (elementwise.clip, elementwise.maximum, elementwise.minimum)
_BUILT_IN = {losses.mse: "squared", losses.mae: "absolute", losses.bce: "log"}


def _slope_of(loss: Op) -> Any:
    return lambda a, y: loss.rules[0](1, None, np.asarray(a), y, reduction="none")


# ∂L/∂a for one term of each cost.
SQUARED = Derivative("2(a − y)", _slope_of(losses.mse))
ABSOLUTE = Derivative("sign(a − y)", _slope_of(losses.mae))
LOG = Derivative("(a − y) / (a(1 − a))", _slope_of(losses.bce))
CATEGORICAL = Derivative("−y / a", lambda a, y: elementwise.xlogy.rules[1](-1, None, y, a))
_SLOPES = {"squared": SQUARED, "absolute": ABSOLUTE, "log": LOG}


@dataclass(eq=False)
class Cost:
    """Σ weight × error(a, y), where the error is ``"squared"``, ``"absolute"`` or ``"log"``."""

    kind: str
    prediction: Node | None  # None for a loss that takes z, and applies the activation itself.
    activation: Activation | None
    weight: Any = 0.0
    weighted_target: Any = 0.0
    guard: float = 0.0  # The ε inside the log.
    # The edges by which this cost's blame leaves the loss: each node, and the input it blames.
    exits: dict[Node, Node] = field(default_factory=dict)

    @property
    def target(self) -> Any:
        return elementwise.quotient(self.weighted_target, self.weight)

    @property
    def is_categorical(self) -> bool:
        """Whether this is the cross-entropy of a softmax, −Σ y log a."""
        return self.kind == "log" and bool(self.activation and self.activation.kind == "softmax")

    @property
    def derivative(self) -> Derivative:
        return CATEGORICAL if self.is_categorical else _SLOPES[self.kind]

    def predicted(self, values: Values) -> Any:
        if self.prediction is not None:
            return values[self.prediction]
        assert self.activation is not None
        z, axis = values[self.activation.source], self.activation.axis
        return ops.sigmoid(z) if axis is None else ops.softmax(z, axis=axis)


class _Term(NamedTuple):
    """A part of a cost, as it stands at the node ``exit``, whose input ``entry`` leads to a."""

    kind: str
    exit: Node
    entry: Node
    weight: Any
    target: Any  # None for a bare log: it is 1 for log a, and 0 for log(1 − a).


def find_costs(
    nodes: Sequence[Node], blames: Values, activations: Mapping[Node, Activation]
) -> list[Cost]:
    """One cost for each node that holds predictions."""
    costs: dict[tuple[str, Node], Cost] = {}
    for node in nodes:
        if node.op is None or node not in blames:
            continue
        first = node.inputs[0] if node.inputs[0] in blames else None
        if first and node.op in (losses.bce_with_logits, losses.cross_entropy):
            costs["log", node] = _on_logits(node, first, blames[node])
        elif first and (term := _term_at(node, first, blames)):
            _add_term(costs, term, activations)
    for cost in costs.values():
        if cost.is_categorical and cost.prediction:
            # Only the true class has a term, but every class of that sample shares its weight.
            per_sample = cost.weight.sum(activations[cost.prediction].axis, keepdims=True)
            cost.weight = np.broadcast_to(per_sample, cost.weight.shape)
    return list(costs.values())


def _term_at(node: Node, first: Node, blames: Values) -> _Term | None:
    blame = blames[node]
    if node.op in _BUILT_IN:
        a, y = node.saved[1:]
        return _Term(_BUILT_IN[node.op], node, first, _weight(node, blame, a), y)
    if node.op is elementwise.log:
        return _Term("log", node, first, -blame, None)
    if node.op is elementwise.absolute:
        return _on_difference("absolute", first, blame, blames)
    if node.op is elementwise.square or (
        node.op is elementwise.power and np.all(node.saved[2] == 2)
    ):
        return _on_difference("squared", first, blame, blames)
    if node.op is reductions.norm and np.size(blame) == 1:  # ‖r‖ is a function of Σ r².
        return _on_difference("squared", first, np.sum(blame / (2 * node.saved[0])), blames)
    second = node.inputs[1] if node.op in (elementwise.multiply, products.matmul) else None
    if second and second in (first, first.op is shapes.transpose and first.inputs[0]):  # r·r, rᵀr
        weight = blame if np.size(blame) > 1 else np.sum(blame)
        return _on_difference("squared", second, weight, blames)
    return None


def _on_difference(kind: str, difference: Node, weight: Any, blames: Values) -> _Term | None:
    """The term of r = a − y, provided that ``weight`` accounts for all the blame r receives."""
    if difference.op is not elementwise.subtract:
        return None
    # The target is data. If both sides are, as Values often are, the prediction comes first.
    sides = [(bool(side.depth), side) for side in difference.inputs if side and side.tracked]
    if sum(is_computed for is_computed, _ in sides) == 2:
        return None
    entry = max(sides, key=lambda side: side[0])[1]
    r, *operands = difference.saved
    a, y = operands if entry is difference.inputs[0] else operands[::-1]
    if np.shape(a) != np.shape(r) or np.shape(weight) not in ((), np.shape(r)):
        return None
    if not np.allclose(weight * _SLOPES[kind].rule(r, 0), blames[difference], rtol=1e-5, atol=0):
        return None
    return _Term(kind, difference, entry, np.broadcast_to(weight, np.shape(r)), y)


def _weight(loss: Node, blame: Any, terms: Any) -> Any:
    count = np.size(terms) if loss.params["reduction"] == "mean" else 1
    return np.full(np.shape(terms), blame / count)


def _on_logits(loss: Node, source: Node, blame: Any) -> Cost:
    z, y = loss.saved[1:]
    if loss.op is losses.bce_with_logits:
        activation, weight = Activation("sigmoid", source, loss, SIGMOID), _weight(loss, blame, z)
    else:
        activation = softmax_along(-1, source, loss)
        weight = np.broadcast_to(_weight(loss, blame, y)[..., None], z.shape)
        y = np.asarray(y)[..., None] == np.arange(z.shape[-1])
    return Cost("log", None, activation, weight, weight * y, exits={loss: source})


def _add_term(
    costs: dict[tuple[str, Node], Cost], term: _Term, activations: Mapping[Node, Activation]
) -> None:
    guards = {}

    def is_prediction(node: Node) -> bool:
        """The way down from a term goes through reshapes and, under a log, through ε and 1 − a."""
        if term.target is None and (guarded := _under_guard(node)):
            guards[node] = guarded
        return node not in guards and not (node.op and node.op.kind == "move")

    def carried(node: Node, amount: Any) -> Shares:
        return [(guards[node][0], amount)] if node in guards else shares(node, amount)

    weights = walk_until(term.entry, term.weight, carried, is_prediction)
    flipped = sum(flips for _, _, flips in guards.values()) % 2
    target = term.target
    if target is None:
        fitting = ("sigmoid",) if flipped else ("sigmoid", "softmax")
        if not all(end in activations and activations[end].kind in fitting for end in weights):
            return
        if np.any(term.weight < 0):  # Some other use of a log, such as an entropy.
            return
        target = float(not flipped)
    for end, share in walk_until(term.entry, term.weight * target, carried, is_prediction).items():
        # The built-in log loss takes each output as a probability of its own, even of a softmax.
        activation = activations.get(end)
        if term.exit.op is losses.bce and activation and activation.kind != "sigmoid":
            activation = None
        cost = costs.setdefault((term.kind, end), Cost(term.kind, end, activation))
        cost.weight = cost.weight + weights[end]
        cost.weighted_target = cost.weighted_target + share
        cost.guard = max([cost.guard, *(guard for _, guard, _ in guards.values())])
        cost.exits[term.exit] = term.entry


def _under_guard(node: Node) -> tuple[Node, float, bool] | None:
    """For a ± ε, a clipped a or 1 − a: the node of a, the ε, and whether it was 1 − a."""
    tracked = [parent for parent in node.inputs if parent and parent.tracked]
    constants = [x for p, x in zip(node.inputs, node.saved[1:]) if p not in tracked]
    if len(tracked) != 1 or any(map(np.ndim, constants)):
        return None
    flips = node.op is elementwise.subtract and node.inputs[1] in tracked
    if node.op in _CLAMPS:
        guard = max((min(abs(x), abs(1 - x)) for x in constants if np.isfinite(x)), default=0)
    else:
        guard = (
            abs(constants[0] - flips) if node.op in (elementwise.add, elementwise.subtract) else 1
        )
    return (tracked[0], float(guard), flips) if guard <= _LARGEST_GUARD else None
