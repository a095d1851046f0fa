"""``tg.gradcheck``: a NumPy function, against finite differences and gradients derived by hand."""

from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.mode import set_recording
from ..reading.network import Network
from ..text.language import chosen_language, listed
from ..transforms.run import checked_positions
from . import wording
from .audit import Audit
from .given.arguments import Call, Input
from .given.claims import by_key, checked
from .given.pairing import Pairing, pair_with_arguments
from .judge import Judge
from .report.report import Options, Report
from .report.verdict import Verdict
from .truth.caveats import caveats
from .truth.rounding import precision_of


def gradcheck(
    f: Callable[..., Any],
    *args: Any,
    analytic: Callable[..., Any] | None = None,
    argnums: int | Sequence[int] | None = None,
    hints_only: bool = False,
    lang: str | None = None,
    rtol: float | None = None,
) -> Report:
    """Check autograd's gradient of ``f(*args)`` against finite differences, and ``analytic``'s.

    Args:
        f: a NumPy function, or an op from ``define_op``. It may return an array.
        args: numbers and arrays, or nested dicts, lists and tuples of them.
        analytic: takes the same arguments and returns your gradients, laid out like the
            arguments, or as a dict by name (``"W1"`` or ``"dW1"``).
        argnums: the positions of the arguments to check. By default, all that hold floats.
        hints_only: say where a mistake is, and withhold the right values and formulas.
        lang: ``"en"`` or ``"fr"``.
        rtol: the relative error to allow in your gradients, on top of rounding.

    >>> def loss(w, X):
    ...     return np.mean(X.dot(w) ** 2)
    >>> w, X = np.array([1.0, -2.0]), np.array([[1.0, 2], [3, 1], [0, 1]])
    >>> tg.gradcheck(loss, w, X).ok
    True
    >>> tg.gradcheck(loss, w, X, analytic=lambda w, X: X.T @ X @ w / 3)["w"].factor
    0.5
    """
    options = Options(chosen_language(lang), hints_only, rtol)
    for name, function in {"f": f, "analytic": f if analytic is None else analytic}.items():
        if not callable(function):
            raise TypeError(
                f"{name} must be a function, not {type(function).__name__}. For a loss or "
                "gradients that are already computed, use tg.compare."
            )
    call = Call(f, args)
    positions = _positions(call, argnums)
    # Integers are usually labels or sizes, so they only count where there is nothing else.
    groups = [[x for x in call.inputs.values() if x.path[0] == i] for i in positions]
    groups = [list(call.inputs.values())] if argnums is None else groups
    inputs = [x for group in groups for x in [x for x in group if x.dtype.kind == "f"] or group]
    with np.errstate(all="ignore"), set_recording(True):
        if analytic is not None:
            gradients = analytic(*call.arguments(lambda x: deepcopy(x.original)))
            pairing = pair_with_arguments(call, gradients, positions, argnums is not None)
            return _with_analytic(call, inputs, pairing, options)
        # Floats that are all whole numbers may be labels.
        needed = [x for x in inputs if argnums is not None or np.any(x.value % 1)]
        audit = _audit(call, inputs, needed, options, {})
        zeros = [v.name for v in audit.verdicts.values() if v.ok and not np.any(v.autograd)]
        notes = list(caveats(audit.network, None, audit.kinks, zeros, options.lang))
        return _report(audit.verdicts.values(), notes, inputs, audit.blurred, options)


def _positions(call: Call, argnums: int | Sequence[int] | None) -> list[int]:
    numeric = list(dict.fromkeys(path[0] for path in call.inputs))
    positions = numeric if argnums is None else checked_positions(argnums, call.args)
    for position in positions:
        if position not in numeric:
            raise TypeError(f"The argument {call.names[position]} holds no numbers to check.")
    if not positions:
        raise ValueError(
            "There is nothing to check: pass numbers or arrays for f, as in gradcheck(f, w, b). "
            "For the parameters of a model, use tg.compare."
        )
    return positions


def _audit(call: Call, inputs: list[Input], needed: list[Input], *rest: Any) -> Audit:
    """Audit all of ``inputs``, or only the ``needed`` ones if f will not have the rest tracked."""
    try:
        return Audit(call, inputs, *rest)
    except TypeError:  # As with y.astype(int), which has no derivative.
        if not needed or needed == inputs:
            raise
        return Audit(call, needed, *rest)


def _with_analytic(call: Call, inputs: list[Input], pairing: Pairing, options: Options) -> Report:
    by_node = {x.node: x for x in call.inputs.values()}
    claimed = {by_node[claim.node]: claim for claim in pairing.claims}
    others = [x for x in inputs if x not in claimed]
    # The diagnosis gets a graph of its own, in which the data is only data.
    result = call.on_nodes({x: x.variable for x in claimed or inputs})
    network = Network((np.sum(result) if result.size > 1 else result)._node)
    intermediates = by_key(network, pairing.others, [x.name for x in inputs])
    claims = checked([*pairing.claims, *intermediates])
    judge = Judge(network, claims, options, precision_of(call.inputs.values()))
    verdicts = {verdict.name: verdict for verdict in judge.verdicts()}
    audit = _audit(call, [*claimed, *others], list(claimed), options, claimed)
    for found in audit.verdicts.values():
        if found.cause not in (None, "not_finite"):
            verdicts[found.name] = found  # Autograd is no reference here.
        elif found.name in verdicts:
            verdicts[found.name] = replace(verdicts[found.name], numeric=found.numeric)

    notes = judge.notes()
    if result.size > 1:
        notes.append(wording.OF_THE_SUM(options.lang))
    if pairing.is_a_guess and not all(verdicts.values()):
        names = listed([claim.name for claim in claims])
        notes.append(wording.GUESSED_ARGUMENTS(options.lang, names=names))
    return _report(
        verdicts.values(), notes, inputs, [x for x in audit.blurred if x in claimed], options
    )


def _report(
    verdicts: Collection[Verdict],
    notes: list[str],
    inputs: list[Input],
    blurred: list[Input],
    options: Options,
) -> Report:
    if blurred:
        notes.append(wording.NO_DIFFERENCES(options.lang, names=listed([x.name for x in blurred])))
    judged = {verdict.name for verdict in verdicts}
    return Report(verdicts, notes, [x.name for x in inputs if x.name not in judged], options)
