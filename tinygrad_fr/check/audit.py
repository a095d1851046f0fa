"""Checks autograd itself against finite differences, and finds the op at fault if they differ."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..core.graph import between
from ..core.node import Node
from ..core.variable import Variable
from ..core.walk import shares
from ..reading.again import forward
from ..reading.graph import Graph
from ..reading.network import Network
from ..reading.non_finite import describe_origin, is_finite
from ..text.numbers import at_position, distinct, number
from ..transforms.define_op import CustomOp
from . import wording
from .diagnosis.factors import Factors
from .given.arguments import Call, Input
from .given.claims import Claim
from .report.report import Options
from .report.verdict import Verdict
from .truth.differences import RTOL, Differences, differences
from .truth.kinks import Kinks
from .truth.rounding import graph_precision, largest_relative_gap, loss_noise, precision_of

_NUDGE = 1e-3  # How far to step off a kink.


class Audit:
    """The verdicts of finite differences on ``inputs``.

    An array result is reduced with random weights. With equal ones, errors could cancel, and a
    rule that ignores the blame it receives would pass.
    """

    def __init__(
        self, call: Call, inputs: Sequence[Input], options: Options, claims: Mapping[Input, Claim]
    ) -> None:
        self.call, self.options, self.lang, self.claims = call, options, options.lang, claims
        result = call.on_nodes({x: x.variable for x in inputs})
        first, second = (call.on_numbers(inputs[0], inputs[0].value) for _ in range(2))
        if not np.array_equal(first, second, equal_nan=True):
            raise ValueError(
                "The function gives different results for the same arguments, so finite "
                "differences mean nothing. Turn dropout off, or seed the random numbers inside it."
            )
        self.weights = _random_weights(result.shape)
        self.network = Network(np.sum(result * self.weights)._node)
        eps = graph_precision(self.network)
        self.kinks = Kinks(self.network, eps).names
        self.noise = loss_noise(self.network, eps)
        self.blurred: list[Input] = []
        self.verdicts = {x: found for x in inputs if (found := self._verdict(x)) is not None}

    def _measure(self, x: Input, at: Any, gradient: Any) -> Differences:
        def evaluate(value: Any) -> float:
            try:
                return float(np.sum(self.call.on_numbers(x, value) * self.weights))
            except (ValueError, ArithmeticError, AssertionError):
                return np.nan  # The step left f's domain, as it does for a target of 0 or 1.

        return differences(evaluate, at, gradient, self.noise)

    def _verdict(self, x: Input) -> Verdict | None:
        gradient = np.array(self.network.blame(x.node), np.float64)
        verdict = partial(
            Verdict,
            name=x.name,
            shape=x.value.shape,
            analytic=self.claims[x].given[()] if x in self.claims else None,
            autograd=gradient[()],
            nodes=(x.node, *([x.original._node] if isinstance(x.original, Variable) else [])),
            place=(False, -self.network.layer(x.node)),
        )
        if message := describe_origin(self.network, [x.node], self.network.labels, self.lang):
            return verdict(causes=("not_finite",), message=message, max_rel_error=np.inf)

        measured = self._measure(x, x.value, gradient)
        if measured.wrong.any() and (self.kinks or measured.on_a_kink):
            nearby = self._beside_the_kink(x)
            if not nearby.wrong.any():
                self.kinks, measured = self.kinks or ["f"], nearby._replace(by_element=False)
        numeric, claimed, error, _, by_element = measured
        blurred = measured.blurred(float(self.network.root.value))
        self.blurred += [x] if blurred.any() else []
        if blurred.all():
            return None
        causes, factor = _causes(measured)
        return verdict(
            causes=causes,
            message=" ".join(self._sentences(x, measured, factor)) if causes else "",
            factor=factor,
            max_rel_error=largest_relative_gap(numeric, claimed, error / RTOL, ~blurred),
            numeric=numeric[()] if by_element else None,
        )

    def _beside_the_kink(self, x: Input) -> Differences:
        step = np.random.default_rng(0).uniform(-_NUDGE, _NUDGE, x.value.shape)
        moved = x.as_variable(x.value + step * (1 + abs(x.value)), tracked=True)
        graph = Graph(np.sum(self.call.on_nodes({x: moved}) * self.weights)._node)
        return self._measure(x, moved._node.value, graph.blame(moved._node))

    def _sentences(self, x: Input, measured: Differences, factor: float | None) -> Iterator[str]:
        lang = self.lang
        gaps = np.where(measured.wrong, abs(measured.numeric - measured.claimed), 0)
        worst = np.unravel_index(np.argmax(gaps), gaps.shape)
        at = at_position(worst, lang) if measured.by_element else wording.ALONG_A_DIRECTION(lang)
        yield wording.DISAGREE(lang, at=at)
        if not self.options.hints_only:
            autograd, numeric = distinct(measured.claimed[worst], measured.numeric[worst])
            yield wording.BOTH_SLOPES(lang, autograd=autograd, numeric=numeric)
            if factor:
                yield wording.CONSTANT_RATIO(lang, factor=number(factor, 6))
        culprit = next(_faulty_rules(self.network, x.node), None)
        yield wording.BAD_RULE(lang, **culprit) if culprit else wording.CUT(lang)
        if x in self.claims and not np.ndim(self.weights):
            given = self.claims[x].given
            is_comparable = given.squeeze().shape == x.value.squeeze().shape and is_finite(given)
            if is_comparable and not self._measure(x, x.value, given).wrong.any():
                yield wording.YOURS_AGREES(lang)


def _random_weights(shape: tuple[int, ...]) -> Any:
    if np.prod(shape) == 1:
        return 1.0
    random = np.random.default_rng(0)
    return random.uniform(0.5, 1.5, shape) * random.choice([-1, 1], shape)


def _causes(measured: Differences) -> tuple[tuple[str, ...], float | None]:
    claimed = measured.claimed

    def agrees(slopes: Any) -> bool:
        return slopes.shape == claimed.shape and not measured._replace(claimed=slopes).wrong.any()

    if agrees(claimed):
        return (), None
    factor = Factors(None, None).fit(claimed, measured.numeric, lambda k: agrees(claimed / k))
    if factor and (factor.is_round or np.count_nonzero(claimed) > 1):
        return ("sign" if factor.value == -1 else "factor",), factor.value
    return ("transposed" if agrees(claimed.T) else "unknown",), None


def _faulty_rules(network: Network, leaf: Node) -> Iterator[dict[str, Any]]:
    """Check the rules of the user's own ops one at a time, on the inputs that they had."""
    on_path = between(network.root, [leaf])
    for node in reversed(network.nodes):
        if isinstance(node.op, CustomOp):
            for position, parent in enumerate(node.inputs):
                if parent in on_path and _is_faulty(node, node.op, position):
                    yield {"op": node.op.name, "position": position + 1}


def _is_faulty(node: Node, op: CustomOp, position: int) -> bool:
    out, *inputs = node.saved
    weights = np.full(np.shape(out), _random_weights(np.shape(out)))

    def weighed(x: Any) -> float:
        moved = [*inputs[:position], x, *inputs[position + 1 :]]
        return float(np.sum(forward(node, moved) * weights))

    only = [rule if i == position else None for i, rule in enumerate(op.rules)]
    found = [share for _, share in shares(node, weights, rules=only)]
    gradient = found[0] if found else np.zeros(np.shape(inputs[position]))
    noise = 4 * precision_of([out]) * float(np.sum(abs(out * weights)))
    return bool(differences(weighed, inputs[position], gradient, noise).wrong.any())
