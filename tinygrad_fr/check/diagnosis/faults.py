"""The faulty rules that learners write, ready to be replayed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.node import Node
from ...ops.activations import sigmoid
from ...reading.activations import RELU, SIGMOID, TANH, Activation, Derivative
from ...reading.costs import ABSOLUTE, LOG, SQUARED
from ...reading.layers import parameter_behind
from ...reading.network import Network
from ...text.language import Phrase
from .. import wording
from ..truth.replay import Changes


class Fault(NamedTuple):
    """A change to the backward walk, and what to tell a learner whose numbers it gives."""

    cause: str
    changes: Changes
    layers: tuple[int, ...]
    reason: Phrase
    # For each kind of activation or cost involved: that kind, the formula used, the right one.
    formulas: Sequence[tuple[str, str, str]] = ()


def _times(text: str, slope: Any) -> Derivative:
    return Derivative(text, lambda g, z, a: g * slope(z, a))


_SIGMOID_OF_Z = Derivative("σ(z)(1 − σ(z))", lambda g, z, a: SIGMOID.rule(g, z, sigmoid(z)))
_TANH_OF_Z = Derivative("1 − tanh(z)²", lambda g, z, a: TANH.rule(g, z, np.tanh(z)))
_SIGMOID_OF_A = Derivative("σ(a)(1 − σ(a))", lambda g, z, a: _SIGMOID_OF_Z.rule(g, a, a))
_TANH_OF_A = Derivative("1 − tanh(a)²", lambda g, z, a: _TANH_OF_Z.rule(g, a, a))
_KINDS = ("sigmoid", "tanh", "ReLU", "leaky ReLU", "softmax", "other")


def _for_all(derivative: Derivative, but: str = "") -> dict[str, Derivative]:
    return {kind: derivative for kind in _KINDS if kind != but}


# Each row is one misunderstanding, and what it makes of ∂a/∂z for each kind of activation.
_WRONG_DERIVATIVES: list[tuple[Phrase, dict[str, Derivative]]] = [
    (wording.LEFT_OUT, _for_all(_times("1", lambda z, a: 1))),
    (wording.APPLIED_TO_A, {"sigmoid": _SIGMOID_OF_A, "tanh": _TANH_OF_A}),
    (
        wording.APPLIED_TO_Z,
        {
            "sigmoid": Derivative("z(1 − z)", lambda g, z, a: SIGMOID.rule(g, z, z)),
            "tanh": Derivative("1 − z²", lambda g, z, a: TANH.rule(g, z, z)),
        },
    ),
    (wording.SQUARE_LOST, {"tanh": _times("1 − a", lambda z, a: 1 - a)}),
    (wording.MISWRITTEN, {"sigmoid": _times("1 − a", lambda z, a: 1 - a)}),
    (wording.MISWRITTEN, {"sigmoid": _times("a(1 + a)", lambda z, a: a * (1 + a))}),
    (wording.MISWRITTEN, {"tanh": _times("(1 − a)²", lambda z, a: (1 - a) ** 2)}),
    (wording.MISWRITTEN, {"tanh": _times("1 + a²", lambda z, a: 1 + a**2)}),
    (wording.MISWRITTEN, {"ReLU": _times("(z ≤ 0)", lambda z, a: z <= 0)}),
    (wording.MASKS_BLAME, {"ReLU": Derivative("(∂L/∂a > 0)", lambda g, z, a: g * (g > 0))}),
    (wording.NOT_DERIVED, _for_all(_times("a", lambda z, a: a))),
    (wording.OF_SIGMOID, _for_all(SIGMOID, but="sigmoid")),
    (wording.OF_SIGMOID, _for_all(_SIGMOID_OF_Z, but="sigmoid")),
    (wording.OF_TANH, _for_all(TANH, but="tanh")),
    (wording.OF_TANH, _for_all(_TANH_OF_Z, but="tanh")),
    (wording.OF_RELU, _for_all(Derivative(RELU.text, lambda g, z, a: g * (z > 0)), but="ReLU")),
]

_HALF_SQUARED = Derivative("a − y", lambda a, y: a - y)
_ONE_TERM = Derivative("−y / a", lambda a, y: -y / a)
_SAME_SIGNS = Derivative("−y/a − (1 − y)/(1 − a)", lambda a, y: -y / a - (1 - y) / (1 - a))

# For each kind of cost, what learners take for ∂L/∂a.
_WRONG_SLOPES = {
    "squared": [(wording.OF_LOG, LOG), (wording.OF_ABSOLUTE, ABSOLUTE)],
    "absolute": [(wording.OF_SQUARED, SQUARED), (wording.OF_SQUARED, _HALF_SQUARED)],
    "log": [
        (wording.OF_SQUARED, SQUARED),
        (wording.OF_HALF_SQUARED, _HALF_SQUARED),
        (wording.TERM_LOST, _ONE_TERM),
        (wording.TERM_SIGN, _SAME_SIGNS),
    ],
}


def faults_of(network: Network, suspects: Collection[int]) -> Iterator[Fault]:
    """Each fault that could have been made in one of the layers ``suspects``, or in all layers."""
    yield from _activation_faults(network, suspects)
    yield from _cost_faults(network)
    yield from _transposition_faults(network, suspects)


def _activation_faults(network: Network, suspects: Collection[int]) -> Iterator[Fault]:
    outputs = {cost.activation for cost in network.costs if cost.activation}
    hidden = [each for each in network.activations.values() if each not in outputs]
    everywhere = [*hidden, *outputs]
    layers: dict[int, list[Activation]] = defaultdict(list)
    for activation in everywhere:
        layers[network.layers.numbers[activation.output]].append(activation)
    groups = [group for layer, group in layers.items() if layer in suspects]
    for reason, formulas in _WRONG_DERIVATIVES:
        seen = {frozenset[Activation]()}
        for group in (*groups, hidden, everywhere):
            changed = {each: formulas[each.kind] for each in group if each.kind in formulas}
            if frozenset(changed) not in seen:
                seen.add(frozenset(changed))
                numbers = tuple(sorted({network.layers.numbers[each.output] for each in changed}))
                texts = sorted({(a.kind, d.text, a.derivative.text) for a, d in changed.items()})
                yield Fault("activation_derivative", Changes(changed), numbers, reason, texts)


def _cost_faults(network: Network) -> Iterator[Fault]:
    for kind in dict.fromkeys(cost.kind for cost in network.costs):
        costs = [cost for cost in network.costs if cost.kind == kind]
        first, right = costs[0], costs[0].derivative
        last = first.activation.output if first.activation else first.prediction
        layers = (network.layers.numbers[last],) if last else ()
        for reason, slope in _WRONG_SLOPES[kind]:
            changes = Changes(dict.fromkeys(costs, slope))
            texts = [(kind, slope.text, right.text)]
            fault = Fault("loss_derivative", changes, layers, reason, texts)
            yield fault
            if first.is_categorical and slope is _HALF_SQUARED:
                # Those who multiply a − y by the softmax's derivative take that to be a(1 − a).
                diagonal = Changes({cost.activation: SIGMOID for cost in costs if cost.activation})
                yield fault._replace(changes=changes | diagonal)
        if first.activation:
            continue
        for derivative in (SIGMOID, _SIGMOID_OF_Z, TANH, _TANH_OF_Z, RELU):
            changes = Changes(dict.fromkeys(costs, _followed_by(right, derivative)))
            texts = [("identity", derivative.text, "1")]
            yield Fault("activation_derivative", changes, layers, wording.NO_ACTIVATION, texts)


def _followed_by(slope: Derivative, derivative: Derivative) -> Derivative:
    return Derivative(slope.text, lambda a, y: derivative.rule(slope.rule(a, y), a, a))


def _transposition_faults(network: Network, suspects: Collection[int]) -> Iterator[Fault]:
    """Blame passed back through W instead of Wᵀ, which only a square W lets go unnoticed."""
    layers: dict[int, dict[Node, Any]] = defaultdict(dict)
    for node in network.nodes:
        if node.op and node.op.kind == "product":
            weights = [parameter_behind(parent) is not None for parent in node.inputs[:2]]
            position = 1 + weights.index(True) if sum(weights) == 1 else None
            if position and _is_square(node.saved[position]):
                saved = list(node.saved)
                saved[position] = saved[position].T
                layers[network.layers.numbers[node]][node] = saved
    groups = [(layer,) for layer in layers if layer - 1 in suspects]
    for group in groups + [tuple(sorted(layers))] * (len(layers) > 1):
        operands = {node: saved for layer in group for node, saved in layers[layer].items()}
        yield Fault("transposed", Changes(saved=operands), group, wording.NOT_TRANSPOSED)


def _is_square(x: Any) -> bool:
    return bool(np.ndim(x) == 2 and x.shape[0] == x.shape[1] > 1)


def guarded_slopes(network: Network) -> Iterator[tuple[float, Changes]]:
    """Not faults: the log loss's derivative with an ε of the learner's own in its denominators."""
    costs = [cost for cost in network.costs if cost.kind == "log"]
    for eps in (1e-15, 1e-12, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6) if costs else ():
        for formula in _guarded(eps, costs[0].is_categorical):
            yield eps, Changes(dict.fromkeys(costs, Derivative(LOG.text, formula)))


def _guarded(eps: float, categorical: bool) -> list[Any]:
    if categorical:
        return [lambda a, y: -y / (a + eps)]
    return [
        lambda a, y: (1 - y) / (1 - a + eps) - y / (a + eps),
        lambda a, y: (a - y) / (a * (1 - a) + eps),
        lambda a, y: LOG.rule(np.clip(a, eps, 1 - eps), y),
    ]
