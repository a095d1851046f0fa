"""Puts a diagnosis into words. With ``hints_only`` they say where to look, and no more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...reading.network import Network
from ...reading.non_finite import describe_origin, first_bad
from ...text.language import listed
from ...text.numbers import at_position, distinct, number
from .. import wording
from ..truth.caveats import saturated
from ..truth.comparison import Comparison
from .factors import Factors
from .faults import Fault
from .search import Explanation


@dataclass
class Messages:
    network: Network
    factors: Factors
    wrong: Sequence[Comparison]
    lang: str
    hints_only: bool

    def explained(self, comparison: Comparison, explanation: Explanation) -> str:
        return " ".join(self._sentences(comparison, explanation))

    def _sentences(self, comparison: Comparison, explanation: Explanation) -> Iterator[str]:
        lang, claim, factor = self.lang, comparison.claim, explanation.factor
        yield from map(self._fault, explanation.faults)
        if explanation.twin and not self.hints_only:
            yield wording.TWIN(lang, other=explanation.twin.reason(lang))
        if reason := explanation.layout.reason:
            yield reason(lang, given=claim.given.shape, shape=claim.shape)
        if factor.value == 1:
            return
        if len(explanation.causes) > 1:
            yield wording.SECOND_MISTAKE(lang)
        if factor.value == -1:
            yield wording.SIGN(lang)
        elif self.hints_only:
            yield wording.FACTOR_HINT(lang)
        else:
            is_squared = any(cost.kind == "squared" for cost in self.network.costs)
            yield self.factors.describe(factor, is_squared, lang)
            if factor.value == self.factors.samples and not claim.is_parameter:
                yield wording.MAYBE_PER_SAMPLE(lang)

    def _fault(self, fault: Fault) -> str:
        where = self._layers(fault.layers)
        if self.hints_only:
            return wording.FAULT_HINTS[fault.cause](self.lang, where=where)
        opening = wording.FAULT(self.lang, where=where, reason=fault.reason(self.lang))
        derivative = "∂L/∂a" if fault.cause == "loss_derivative" else "∂a/∂z"
        formulas = []
        for kind, used, right in fault.formulas:
            name = wording.KINDS[kind](self.lang)
            formulas.append(
                wording.FORMULAS(self.lang, of=derivative, used=used, kind=name, right=right)
            )
        return " ".join([opening, *formulas])

    def _layers(self, layers: Sequence[int]) -> str:
        """``layer 2 (W2, b2)``, or ``layers 1, 2``."""
        network = self.network
        if len(layers) != 1:
            return wording.LAYERS(self.lang, numbers=", ".join(map(str, layers)))
        inside = [node for node in network.parameters if network.layers.numbers[node] == layers[0]]
        names = sorted(network.labels[node] for node in inside if node in network.labels)
        label = wording.LAYER(self.lang, number=layers[0])
        return f"{label} ({listed(names, 4)})" if names else label

    def shape(self, comparison: Comparison) -> str:
        claim = comparison.claim
        return wording.SHAPE(self.lang, given=claim.given.shape, shape=claim.shape)

    def not_finite(self, comparison: Comparison, eps: float) -> str:
        network, nodes = self.network, comparison.claim.nodes
        if origin := describe_origin(network, nodes, network.labels, self.lang):
            return origin
        value, position = first_bad(comparison.given)
        message = wording.BAD_GRADIENT(self.lang, value=value, at=at_position(position, self.lang))
        if saturated(self.network, eps):
            advice = wording.DIVIDES_BY_ZERO_HINT if self.hints_only else wording.DIVIDES_BY_ZERO
            return f"{message} {advice(self.lang)}"
        return message

    def unknown(self, comparison: Comparison) -> str:
        lang, given, exact = self.lang, comparison.aligned, comparison.exact
        is_wrong = comparison.wrong_elements(exact)
        worst = np.unravel_index(np.argmax(abs(given - exact) * is_wrong), exact.shape)
        sentences = [wording.UNKNOWN(lang)]
        if exact.size > 1:
            count = np.count_nonzero(is_wrong)
            at = at_position(worst, lang)
            sentences.append(wording.WORST(lang, wrong=count, size=exact.size, at=at))
        if not self.hints_only:
            yours, right = distinct(given[worst], exact[worst])
            sentences.append(wording.BOTH_VALUES(lang, yours=yours, right=right))
        sentences += self._clues(comparison)
        layers = [self.network.layer(each.claim.nodes[0]) for each in self.wrong]
        if (self.network.activations or self.network.layers.shown) and max(layers):
            sentences.append(wording.FIRST_LAYER(lang, where=self._layers([max(layers)])))
        return " ".join(sentences)

    def _clues(self, comparison: Comparison) -> Iterator[str]:
        """Facts about the difference that fall short of a cause."""
        claim, lang = comparison.claim, self.lang
        if not any(node in self.network.blames for node in claim.nodes):
            yield wording.UNUSED(lang, name=claim.name)
        elif not comparison.given.any():
            yield wording.ALL_ZEROS(lang)
        elif np.count_nonzero(values := claim.read(self.network.values)) > 1:
            missing = comparison.exact - comparison.aligned
            fits = partial(comparison.resembles, missing, values)
            if multiple := self.factors.fit(missing, values, fits):
                times = "λ" if self.hints_only else number(multiple.value, 6)
                yield wording.PENALTY(lang, times=times, name=claim.name)
