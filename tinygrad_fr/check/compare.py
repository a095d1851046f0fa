"""``tg.compare``: a graph already built, against gradients derived by hand."""

from typing import Any

import numpy as np

from ..reading.graph import node_of
from ..reading.network import Network
from ..text.language import chosen_language
from .given.claims import claims_of
from .judge import Judge
from .report.report import Options, Report


def compare(
    loss: Any,
    gradients: Any,
    wrt: Any = None,
    *,
    hints_only: bool = False,
    lang: str | None = None,
    rtol: float | None = None,
) -> Report:
    """Check your gradients of ``loss`` against autograd, and name the mistake in the wrong ones.

    No ``.grad`` is read or changed.

    Args:
        loss: a Value, or a Tensor that holds one number.
        gradients: a dict keyed by node or by name, where ``"W1"`` and ``"dW1"`` are the same, or a
            sequence beside ``wrt``. Named results, such as ``"dZ2"``, can be checked too.
        wrt: the variables, in nested lists and dicts laid out like ``gradients``, or a model.
        hints_only: say where a mistake is, and withhold the right values and formulas.
        lang: ``"en"`` or ``"fr"``.
        rtol: the relative error to allow on top of rounding. By default it follows the dtype.

    >>> X, y = np.array([[1.0, 2], [-1, 0.5], [2, -1]]), np.array([1.0, 0, 0])
    >>> w = tg.tensor([0.5, -0.3], requires_grad=True, name="w")
    >>> a = tg.sigmoid(X @ w)
    >>> report = tg.compare(nn.BCELoss()(a, y), {"dw": X.T @ (a.data - y)})
    >>> report["w"].cause, report["w"].factor
    ('factor', 3.0)
    """
    options = Options(chosen_language(lang), hints_only, rtol)
    root = node_of(loss, "The loss")
    if np.size(root.value) != 1:
        raise ValueError(
            f"The loss must be one number, but it has shape {loss.shape}. Take its sum or mean."
        )
    if not root.tracked:
        raise ValueError(
            "This loss has no gradient. Create its parameters with requires_grad=True, and "
            "compute it outside no_grad()."
        )
    with np.errstate(all="ignore"):
        network = Network(root)
        claims = claims_of(network, gradients, wrt)
        judge = Judge(network, claims, options)
        left = set(network.parameters).difference(*(claim.nodes for claim in claims))
        unchecked = sorted(network.labels.get(node, network.names[node]) for node in left)
        return Report(judge.verdicts(), judge.notes(), unchecked, options)
