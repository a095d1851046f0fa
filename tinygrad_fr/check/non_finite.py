"""Says where a NaN or an infinity began."""

from typing import Any

import numpy as np

from ..core.node import Node
from ..reading.graph import first_non_finite
from . import wording
from .network import Network
from .wording import at_position, number


def forward_origin(network: Network) -> Node | None:
    return first_non_finite(network.nodes, network.values)


def describe_origin(network: Network, node: Node, lang: str) -> str:
    """Where the loss, or else the gradient of ``node``, stopped being finite."""
    if origin := forward_origin(network):
        value = network.values[origin]
        if origin.op is None:
            name = network.names.get(origin) or wording.AN_INPUT(lang)
            return wording.BAD_INPUT(lang, name=name, **first_bad(value, lang))
        inputs = _inputs_of(origin, value, network, lang)
        return wording.BAD_VALUE(lang, op=origin.op.name, inputs=inputs, **first_bad(value, lang))
    origin, share = _backward_origin(network, node)
    op = origin.op.name if origin.op else ""
    return wording.BAD_SLOPE(lang, op=op, inputs=_inputs_of(origin, share, network, lang))


def first_bad(numbers: Any, lang: str) -> dict[str, str]:
    position = _first_bad_position(numbers)
    return {"value": number(np.asarray(numbers)[position]), "at": at_position(position, lang)}


def _first_bad_position(numbers: Any) -> tuple[Any, ...]:
    return np.unravel_index(np.argmin(np.isfinite(numbers)), np.shape(numbers))


def _backward_origin(network: Network, node: Node) -> tuple[Node, Any]:
    """Climb from ``node`` to the op that received finite blame and passed on something else."""
    while broken := [u for u in network.users[node] if not np.isfinite(network.exact(u)).all()]:
        node = broken[0]
    for user in network.users[node]:
        for parent, share in network.shares(user, network.exact(user)):
            if (
                parent is node
                and user.op
                and user.op.kind != "move"
                and not np.isfinite(share).all()
            ):
                return user, share
    return (network.users[node] or [node])[0], network.exact(node)  # Finite shares overflowed.


def _inputs_of(node: Node, bad: Any, network: Network, lang: str) -> str:
    """Each input at the element that went wrong, or at its own worst one."""
    described = []
    for parent, value in zip(node.inputs[:4], node.saved[1:]):
        value = np.asarray(value)
        if node.op and node.op.kind == "elementwise" and np.shape(bad) == np.shape(node.saved[0]):
            culprit = np.broadcast_to(value, np.shape(bad))[_first_bad_position(bad)]
        else:
            culprit = value.flat[np.argmax(abs(value * 1.0))]
        name = parent and network.names.get(parent)
        described.append(f"{name} = {number(culprit)}" if name else number(culprit))
    return wording.AND(lang).join(described)
