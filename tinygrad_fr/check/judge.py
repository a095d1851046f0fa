"""Decides which gradients are right, and has the wrong ones diagnosed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ..reading.network import Network
from ..reading.non_finite import forward_origin
from . import wording
from .diagnosis.factors import ONE, Factors
from .diagnosis.faults import guarded_slopes
from .diagnosis.messages import Messages
from .diagnosis.search import Diagnosis, Explanation
from .given.claims import Claim
from .report.report import Verdict
from .truth.caveats import caveats, saturated
from .truth.comparison import Comparison
from .truth.kinks import Kinks
from .truth.replay import Changes, replay
from .truth.rounding import graph_precision, precision_of, rounding_noise
from .truth.sizes import sizes_of

_LEAST_RTOL = 1e-7


@dataclass(frozen=True)
class Options:
    lang: str
    hints_only: bool
    rtol: float | None

    def __post_init__(self) -> None:
        if self.rtol is not None and not 0 < self.rtol < 1:
            raise ValueError(f"rtol must be between 0 and 1, not {self.rtol!r}.")


class Judge:
    """Compares ``claims`` with a network. ``eps`` is the precision of data that it cannot see."""

    def __init__(
        self, network: Network, claims: Sequence[Claim], options: Options, eps: float = 0.0
    ) -> None:
        self.network, self.options, self.lang = network, options, options.lang
        self.eps = max(eps, graph_precision(network), precision_of(c.given for c in claims))
        rtol = options.rtol or max(self.eps**0.5, _LEAST_RTOL)
        self.kinks = Kinks(network, self.eps)

        nodes = {node for claim in claims for node in claim.nodes}
        network.keep_blame(nodes)
        self.samples, outputs = sizes_of(network, nodes)
        self.factors = Factors(self.samples, outputs)
        self.textbook = replay(network, Changes())
        noise = rounding_noise(network, self.textbook, nodes, self.eps)
        self.comparisons = []
        for claim in claims:
            exact = claim.read(network.blames)
            textbook = claim.read(self.textbook, default=exact)
            self.comparisons.append(Comparison(claim, exact, textbook, claim.read(noise), rtol))

    def verdicts(self) -> list[Verdict]:
        accepted = self._accepted()
        wrong = [c for c in self.comparisons if c not in accepted]
        finite = [c for c in wrong if np.isfinite(c.given).all() and self._loss_is_usable]
        explained = Diagnosis(self.network, self.factors, finite, list(accepted)).explanations()
        for comparison, explanation, divisor in list(self._divided_later(explained)):
            explained[comparison] = explanation
            if not explanation.causes:
                remark = wording.PER_SAMPLE(self.lang, divisor=divisor)
                accepted[comparison] = comparison.textbook * divisor, [remark]
        wrong = [c for c in wrong if c not in accepted]
        messages = Messages(self.network, self.factors, wrong, self.lang, self.options.hints_only)
        verdicts = {c: self._right(c, *accepted[c]) for c in accepted}
        verdicts |= {c: self._wrong(c, explained.get(c), messages) for c in wrong}
        return [verdicts[comparison] for comparison in self.comparisons]

    def notes(self) -> list[str]:
        zeros = [c.claim.name for c in self.comparisons if c.is_zero]
        notes = list(caveats(self.network, self.samples, self.kinks.names, zeros, self.lang))
        misleads = not all(c.is_unaffected(c.exact) for c in self.comparisons)
        if (misleads or forward_origin(self.network)) and saturated(self.network, self.eps):
            notes.append(wording.SATURATES(self.lang))
        return notes

    @cached_property
    def _loss_is_usable(self) -> bool:
        """Whether the loss is finite, or only fails to be because a prediction saturated."""
        origin = forward_origin(self.network)
        return origin is None or (
            any(origin in cost.exits for cost in self.network.costs)
            and saturated(self.network, self.eps)
        )

    def _accepted(self) -> dict[Comparison, tuple[Any, list[str]]]:
        """Each right gradient, with the numbers that it agrees with and remarks about them."""
        accepted = {}
        pending = [c for c in self.comparisons if c.aligned is not None and self._loss_is_usable]
        for blames, remark in self._right_answers():
            for comparison in pending:
                expected, slack = comparison.replayed(blames), comparison.rounded_by
                if comparison.agrees_with(expected):
                    accepted[comparison] = expected, [remark]
                elif slack and comparison.agrees_with(expected, slack):
                    accepted[comparison] = expected, [remark, wording.ROUNDED(self.lang)]
            pending = [c for c in pending if c not in accepted]
            if not pending:
                break
        return accepted

    def _right_answers(self) -> Iterator[tuple[dict[Any, Any], str]]:
        """Autograd's gradients, then those that differ from them through no mistake."""
        network, lang = self.network, self.lang
        is_finite = forward_origin(network) is None
        yield network.blames, "" if is_finite else wording.SATURATED(lang)
        if guard := max((cost.guard for cost in network.costs), default=0):
            yield self.textbook, wording.GUARDED(lang, eps=f"{guard:.2g}")
        elif saturated(network, self.eps):
            yield self.textbook, wording.SATURATED(lang)
        else:
            yield self.textbook, wording.OTHER_SIDE(lang) if self.kinks.names else ""
        for changes in self.kinks.conventions() if self.kinks.names else ():
            yield replay(network, changes), wording.OTHER_SIDE(lang)
        for eps, changes in guarded_slopes(network) if self._is_nearly_right() else ():
            yield replay(network, changes), wording.OWN_GUARD(lang, eps=f"{eps:.0e}")

    def _is_nearly_right(self) -> bool:
        """Whether an ε is worth looking for: it takes many replays, and changes little."""
        return any(
            c.aligned is not None
            and not c.agrees_with(c.textbook)
            and c.agrees_with(c.textbook, slack=np.max(abs(c.textbook), initial=0) / 10)
            for c in self.comparisons
        )

    def _divided_later(
        self, explained: dict[Comparison, Explanation]
    ) -> Iterator[tuple[Comparison, Explanation, int]]:
        """Courses write dZ = A − Y and divide by m later, in dW and db. That m is no mistake."""
        m, n = self.factors.samples, self.factors.outputs
        parameters = [c for c in self.comparisons if c.claim.is_parameter]
        in_parameters = [explained[c].factor if c in explained else ONE for c in parameters]
        factors = sorted(set(in_parameters), key=lambda factor: factor.complexity)
        for comparison, explanation in explained.items():
            for factor, divisor in product(factors, (m, m * n)) if m > 1 else ():
                is_postponed = math.isclose(explanation.factor.value, divisor * factor.value)
                if is_postponed and not comparison.claim.is_parameter:
                    yield comparison, explanation._replace(factor=factor), divisor
                    break

    def _right(self, comparison: Comparison, expected: Any, remarks: list[str]) -> Verdict:
        claim = comparison.claim
        if claim.given.shape != claim.shape:
            remarks.append(wording.RESHAPED(self.lang, given=claim.given.shape, shape=claim.shape))
        return self._verdict(comparison, expected, (), None, " ".join(filter(None, remarks)))

    def _wrong(
        self, comparison: Comparison, explanation: Explanation | None, messages: Messages
    ) -> Verdict:
        factor = None
        is_finite = np.isfinite(comparison.given).all() and np.isfinite(comparison.exact).all()
        if explanation:
            causes, message = explanation.causes, messages.explained(comparison, explanation)
            factor = explanation.factor.value if explanation.factor != ONE else None
        elif not is_finite or forward_origin(self.network):
            causes, message = ("not_finite",), messages.not_finite(comparison, self.eps)
        elif comparison.aligned is None:
            causes, message = ("shape",), messages.shape(comparison)
        else:
            causes, message = ("unknown",), messages.unknown(comparison)
        return self._verdict(comparison, comparison.exact, causes, factor, message)

    def _verdict(
        self,
        comparison: Comparison,
        expected: Any,
        causes: tuple[str, ...],
        factor: float | None,
        message: str,
    ) -> Verdict:
        claim, error, wrong_elements = comparison.claim, np.inf, None
        if comparison.aligned is not None:
            error = np.max(comparison.relative_errors(expected), initial=0)
            wrong_elements = comparison.wrong_elements(expected) & bool(causes)
        return Verdict(
            name=claim.name,
            causes=causes,
            message=message,
            shape=claim.shape,
            analytic=claim.given[()],
            autograd=np.array(comparison.exact)[()],
            max_rel_error=float(error),
            factor=factor,
            wrong_elements=wrong_elements,
            nodes=claim.nodes,
            place=(not claim.is_parameter, -self.network.layer(claim.nodes[0])),
            other_names=[
                self.network.names.get(claim.nodes[0]),
                self.network.state_names.get(claim.nodes[0]),
            ],
        )
