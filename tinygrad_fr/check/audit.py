"""Checks autograd itself against finite differences, and finds the op at fault if they differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core.graph import between
from ..core.node import Node
from ..core.variable import Variable
from ..core.walk import shares
from ..reading.network import Network
from ..reading.non_finite import describe_origin
from ..text.language import listed
from ..text.numbers import at_position, distinct, number
from ..transforms.define_op import CustomOp
from . import wording
from .diagnosis.factors import Factor, Factors
from .given.arguments import Call, Input
from .given.claims import Claim
from .judge import Options
from .report.report import Verdict
from .truth.caveats import caveats
from .truth.differences import Differences, differences
from .truth.kinks import Kinks
from .truth.rounding import graph_precision, loss_noise, precision_of

_NUDGE = 1e-3  # How far to step off a kink.


class Audit:
    """The verdicts of finite differences on ``inputs``.

    An array result is reduced with random weights. With equal ones, errors could cancel, and a
    rule that ignores the blame it receives would pass.
    """

    def __init__(
        self,
        call: Call,
        inputs: Sequence[Input],
        options: Options,
        claims: Mapping[Input, Claim],
    ) -> None:
        self.call, self.options, self.lang, self.claims = call, options, options.lang, claims
        result = call.on_nodes(inputs)
        self.weights = _random_weights(result.shape)
        self.network = self._network_of(result)
        self.size = float(self.network.root.value)
        eps = graph_precision(self.network)
        self.kinks = Kinks(self.network, eps)
        self.blurred: list[Input] = []
        self.on_a_kink = False
        self._require_repeatable(inputs[0])
        self.noise = loss_noise(self.network, eps)
        self.verdicts = {x: found for x in inputs if (found := self._verdict(x)) is not None}

    def notes(self) -> list[str]:
        zeros = [v.name for v in self.verdicts.values() if v.ok and not np.any(v.autograd)]
        kinks = self.kinks.names or ["f"] * self.on_a_kink
        notes = list(caveats(self.network, None, kinks, zeros, self.lang))
        if self.blurred:
            names = listed([x.name for x in self.blurred])
            notes.append(wording.NO_DIFFERENCES(self.lang, names=names))
        return notes

    def _network_of(self, result: Any) -> Network:
        return Network(np.sum(result * self.weights)._node)

    def _evaluate(self, x: Input, value: Any) -> float:
        try:
            return float(np.sum(self.call.on_numbers(x, value) * self.weights))
        except (ValueError, ArithmeticError, AssertionError):
            return np.nan  # The step left f's domain, as it does for a target of 0 or 1.

    def _require_repeatable(self, x: Input) -> None:
        first, second = (self.call.on_numbers(x, x.value) for _ in range(2))
        if not np.array_equal(first, second, equal_nan=True):
            raise ValueError(
                "The function gives different results for the same arguments, so finite "
                "differences mean nothing. Turn dropout off, or seed the random numbers inside it."
            )

    def _verdict(self, x: Input) -> Verdict | None:
        gradient = np.array(self.network.blame(x.node), np.float64)
        verdict = Verdict(
            name=x.name,
            causes=(),
            message="",
            shape=x.value.shape,
            analytic=self.claims[x].given[()] if x in self.claims else None,
            autograd=gradient[()],
            max_rel_error=np.inf,
            nodes=(x.node, *([x.original._node] if isinstance(x.original, Variable) else [])),
            place=(False, -self.network.layer(x.node)),
        )
        if message := describe_origin(self.network, [x.node], self.network.labels, self.lang):
            return replace(verdict, causes=("not_finite",), message=message)

        measured = differences(partial(self._evaluate, x), x.value, gradient, self.noise)
        if measured.wrong.any() and (self.kinks.names or measured.on_a_kink):
            nearby = self._beside_the_kink(x)
            if not nearby.wrong.any():
                self.on_a_kink, measured = True, nearby._replace(by_element=False)
        blurred = measured.blurred(self.size)
        if blurred.any():
            self.blurred.append(x)
        if blurred.all():
            return None
        verdict = replace(
            verdict,
            max_rel_error=measured.relative_error(~blurred),
            numeric=measured.numeric[()] if measured.by_element else None,
        )
        return self._accuse(x, verdict, measured) if measured.wrong.any() else verdict

    def _beside_the_kink(self, x: Input) -> Differences:
        step = np.random.default_rng(0).uniform(-_NUDGE, _NUDGE, x.value.shape)
        moved = Input(x.name, x.path, x.as_numbers(x.value + step * (1 + abs(x.value))))
        gradient = self._network_of(self.call.on_nodes([moved])).blame(moved.node)
        return differences(partial(self._evaluate, x), moved.value, gradient, self.noise)

    def _accuse(self, x: Input, verdict: Verdict, measured: Differences) -> Verdict:
        cause, factor = _cause(measured)
        message = " ".join(self._sentences(x, measured, factor))
        return replace(verdict, causes=(cause,), message=message, factor=factor and factor.value)

    def _sentences(self, x: Input, measured: Differences, factor: Factor | None) -> Iterator[str]:
        lang = self.lang
        gaps = np.where(measured.wrong, abs(measured.numeric - measured.claimed), 0)
        worst = np.unravel_index(np.argmax(gaps), gaps.shape)
        at = at_position(worst, lang) if measured.by_element else wording.ALONG_A_DIRECTION(lang)
        yield wording.DISAGREE(lang, at=at)
        if not self.options.hints_only:
            autograd, numeric = distinct(measured.claimed[worst], measured.numeric[worst])
            yield wording.BOTH_SLOPES(lang, autograd=autograd, numeric=numeric)
            if factor:
                yield wording.CONSTANT_RATIO(lang, factor=number(factor.value, 6))
        culprit = next(_faulty_rules(self.network, x.node), None)
        yield wording.BAD_RULE(lang, **culprit) if culprit else wording.CUT(lang)
        if (
            x in self.claims
            and not np.ndim(self.weights)
            and self._confirms(x, self.claims[x].given)
        ):
            yield wording.YOURS_AGREES(lang)

    def _confirms(self, x: Input, gradient: Any) -> bool:
        if gradient.squeeze().shape != x.value.squeeze().shape or not np.isfinite(gradient).all():
            return False
        return not differences(
            partial(self._evaluate, x), x.value, gradient, self.noise
        ).wrong.any()


def _random_weights(shape: tuple[int, ...]) -> Any:
    if np.prod(shape) == 1:
        return 1.0
    random = np.random.default_rng(0)
    return random.uniform(0.5, 1.5, shape) * random.choice([-1, 1], shape)


def _cause(measured: Differences) -> tuple[str, Factor | None]:
    numeric, claimed = measured.numeric, measured.claimed

    def fits(factor: float) -> bool:
        return not measured._replace(claimed=claimed / factor).wrong.any()

    factor = Factors(None, None).fit(claimed, numeric, fits)
    if factor and (factor.is_round or np.count_nonzero(claimed) > 1):
        return "sign" if factor.value == -1 else "factor", factor
    if claimed.T.shape == claimed.shape and not measured._replace(claimed=claimed.T).wrong.any():
        return "transposed", None
    return "unknown", None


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

    def forward(x: Any) -> float:
        moved = [*inputs[:position], x, *inputs[position + 1 :]]
        return float(np.sum(op.forward(*moved, **node.params) * weights))

    only = [rule if i == position else None for i, rule in enumerate(op.rules)]
    found = [share for _, share in shares(node, weights, rules=only)]
    gradient = found[0] if found else np.zeros(np.shape(inputs[position]))
    noise = 4 * precision_of([out]) * float(np.sum(abs(out * weights)))
    return bool(differences(forward, inputs[position], gradient, noise).wrong.any())
