"""What a check at this point cannot prove, and oddities of the forward pass itself."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.node import Node
from ...ops import elementwise
from ...reading.network import Network
from ...text.language import listed
from .. import wording
from .sizes import weights_of


def caveats(
    network: Network, samples: int | None, kinks: Sequence[str], zeros: Sequence[str], lang: str
) -> Iterator[str]:
    """``kinks`` names the ops that are on one, and ``zeros`` the gradients that are zero."""
    if samples == 1 and (network.costs or network.activations):
        yield wording.ONE_SAMPLE(lang)
    if blank := _zero_weights(network):
        names = [network.labels[node] for node in blank if node in network.labels]
        yield wording.ZERO_WEIGHTS(lang, names=f" ({listed(names)})" if names else "")
    if zeros:
        yield wording.ZERO_GRADIENT(lang, names=listed(zeros))
    if kinks:
        yield wording.KINK(lang, ops=listed(kinks))
    if shapes := _crossed_shapes(network):
        yield wording.CROSSED(lang, **shapes)


def saturated(network: Network, eps: float) -> bool:
    """Whether a prediction under a log is so near 0 or 1 that 1 − a has lost half its digits."""
    predictions = [c.predicted(network.values) for c in network.costs if c.kind == "log"]
    return any(np.any(np.minimum(a, 1 - a) < np.sqrt(eps)) for a in predictions)


def _zero_weights(network: Network) -> list[Node]:
    """Weight matrices that are all zeros. Single numbers only count if they all are."""
    weights = weights_of(network)
    blank = [weight for weight in weights if not np.any(network.values[weight])]
    if len(blank) == len(weights):
        return blank if network.costs or network.activations else []
    return [weight for weight in blank if np.size(weight.value) > 1]


def _crossed_shapes(network: Network) -> dict[str, tuple[int, ...]] | None:
    """A column of m predictions against a flat or row target silently makes m × m terms."""
    for node in network.nodes:
        if node.op in (elementwise.subtract, elementwise.multiply) and np.ndim(node.value) == 2:
            m = len(node.value)
            shapes = [np.shape(x) for x in node.saved[1:]]
            is_data = [parent is None or not parent.depth for parent in node.inputs]
            crossed = (m, 1) in shapes and ((m,) in shapes or (1, m) in shapes)
            if m > 1 and crossed and not all(is_data):
                return {"left": shapes[0], "right": shapes[1], "result": (m, m)}
    return None
