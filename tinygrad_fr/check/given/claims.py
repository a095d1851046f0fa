"""Pairs each of the user's gradients with the node that it is the gradient of."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, ValuesView
from difflib import get_close_matches
from typing import Any

import numpy as np

from ...core.node import Node
from ...core.value import Value
from ...core.variable import Variable
from ...nn.module import Module
from ...numpy.conversion import as_operand, plain
from ...reading.graph import node_of
from ...reading.names import told_apart
from ...reading.network import Network
from ...text.language import listed
from ...transforms.trees import flatten

# dW1, d_W1, dL_dW1, dL/dW1, ∂C/∂W1, grad_W1, nabla_W1, W1_grad and W1.grad all mean W1.
_SPELLINGS = (
    r"d(.+)",
    r"(?:d_|∂|∇|grad_?|gradient_|nabla_)(.+)",
    r"[d∂][^\W_]+?[_/]?[d∂](.+)",
    r"(.+)[._]grad",
)

_NAMELESS = (
    " Those are automatic, since nothing has a name: create parameters with name=..., call "
    ".named(...) on a result, or use the nodes themselves as keys."
)


class Claim:
    """The user says that ``given`` is the gradient for ``nodes``: one, or an array of Values."""

    def __init__(self, name: str, nodes: Sequence[Node], given: Any, shape: Any = None) -> None:
        if not all(node.tracked for node in nodes):
            raise ValueError(f"{name} has no gradient to compare with: give it requires_grad=True.")
        if given is None:
            raise TypeError(f"The gradient of {name} is None. Is a return statement missing?")
        try:
            self.given = np.array(plain(as_operand(given)))
        except (TypeError, ValueError) as error:
            raise TypeError(f"The gradient of {name} is not an array of numbers. {error}") from None
        self.name, self.nodes, self.node = name, tuple(nodes), nodes[0]
        self.shape: tuple[int, ...] = shape or np.shape(self.node.value)

    def read(self, numbers: Mapping[Node, Any], default: Any = 0.0) -> Any:
        """What ``numbers`` has for these nodes, as one float64 array."""
        if len(self.nodes) > 1 or self.node in numbers:
            parts = [numbers.get(node, 0.0) for node in self.nodes]
            return np.array(parts, np.float64).reshape(self.shape)
        return np.broadcast_to(default, self.shape)


def meant_by(key: Any, names: Container[Any]) -> Any:
    """The one of ``names`` that ``key`` is, or stands for the gradient of; else None."""
    matches = (re.fullmatch(spelling, key) for spelling in _SPELLINGS if isinstance(key, str))
    return next((name for name in (key, *(m[1] for m in matches if m)) if name in names), None)


def unknown_name(key: Any, names: Iterable[Any]) -> str:
    known = [name for name in names if isinstance(name, str)]
    spelled = {prefix + name.lower(): prefix + name for name in known for prefix in ("", "d")}
    close = get_close_matches(str(key).lower(), spelled, 1)
    guess = f" Did you mean {spelled[close[0]]!r}?" if close else ""
    choices = listed(list(map(repr, known)), 20)
    return f"Nothing here is called {key!r}.{guess} The names are {choices}."


def claims_of(network: Network, gradients: Any, wrt: Any) -> list[Claim]:
    if isinstance(wrt, Module):
        wrt = dict(wrt.named_parameters())
        if isinstance(gradients, Mapping) and not all(meant_by(key, wrt) for key in gradients):
            wrt = None  # The keys are not the model's own names, but may be the pictures'.
    if isinstance(gradients, Mapping) and not isinstance(wrt, Mapping):
        claims = checked(by_key(network, gradients))
        claimed = {claim.node for claim in claims}
        for variable in flatten([] if wrt is None else _as_list(wrt))[0]:
            if (node := node_of(variable, "Each item of wrt")) not in claimed:
                name = network.labels.get(node, "one of its items")
                raise ValueError(f"wrt asks for the gradient of {name}, but none was given.")
        return claims
    if wrt is None:
        raise TypeError(
            "Give the gradients as a dict, such as {'W1': dW1}, or say what they are the "
            "gradients of, as in compare(loss, [dW1, db1], wrt=[W1, b1])."
        )
    return checked(paired(_as_list(wrt), gradients, "wrt", network.labels))


def checked(found: Iterable[Claim]) -> list[Claim]:
    """The claims, provided that there are some and that none is made twice."""
    if not (claims := list(found)):
        raise ValueError("There are no gradients to check. Give at least one.")
    nodes: set[Node] = set()
    for claim, name in zip(claims, told_apart(claim.name for claim in claims)):
        if not nodes.isdisjoint(claim.nodes):
            raise ValueError(f"The gradient of {claim.name} was given twice.")
        nodes.update(claim.nodes)
        claim.name = name
    return claims


def by_key(
    network: Network, gradients: Mapping[Any, Any], more: Iterable[str] = ()
) -> Iterator[Claim]:
    """The claims of a dict keyed by node or by name. An error also suggests ``more`` names."""
    for position, (key, given) in enumerate(gradients.items()):
        if isinstance(key, Variable):
            name = network.labels.get(key._node, key.name or f"gradients[{position}]")
            yield Claim(name, [key._node], given)
            continue
        if not isinstance(key, str):
            raise TypeError(f"A key must be a name, a Value or a Tensor, not {key!r}.")
        if (name := meant_by(key, network.called)) is None:
            advice = "" if network.labels else _NAMELESS
            raise ValueError(unknown_name(key, dict.fromkeys([*more, *network.called])) + advice)
        node = network.named(name)
        if node in network.state_names and name != network.labels[node]:
            # Whoever writes W1, as the pictures do, hears of B1 and not of 0.bias.
            network.labels = {n: network.names[n] for n in network.labels}
        yield Claim(name, [node], given)


def paired(
    wrt: Any, gradients: Any, label: str, names: Mapping[Node, str], nested: bool = False
) -> Iterator[Claim]:
    """Go down ``wrt`` and ``gradients`` together. ``label`` names what has no name of its own."""
    gradients = _as_list(gradients)
    if isinstance(wrt, Variable):
        yield Claim(names.get(wrt._node, label), [wrt._node], gradients)
    elif isinstance(wrt, Mapping):
        is_keyed = isinstance(gradients, Mapping)
        for key, given in gradients.items() if is_keyed else _beside(wrt, gradients, label):
            if (meant := meant_by(key, wrt)) is None:
                raise ValueError(unknown_name(key, wrt))
            name = f"{label}[{meant!r}]" if nested or not isinstance(meant, str) else meant
            # A key at the top is a name that the user chose, so it wins over the nodes' own.
            yield from paired(wrt[meant], given, name, names if nested else {}, True)
    elif not isinstance(wrt, (list, tuple)) and getattr(wrt, "dtype", None) != np.object_:
        raise TypeError(
            f"{label} must be a Value or a Tensor of the loss's graph, not {type(wrt).__name__}. "
            "To check a function of plain arrays, use tg.gradcheck."
        )
    elif (nested or isinstance(wrt, np.ndarray)) and (grid := _grid(wrt, names)) is not None:
        yield Claim(label, [value._node for value in grid.flat], gradients, grid.shape)
    else:
        for position, (branch, given) in enumerate(_beside(wrt, gradients, label)):
            yield from paired(branch, given, f"{label}[{position}]", names, True)


def _as_list(tree: Any) -> Any:
    return list(tree) if isinstance(tree, (Iterator, ValuesView)) else tree


def _beside(wrt: Any, gradients: Any, label: str) -> Iterator[tuple[Any, Any]]:
    is_sequence = isinstance(gradients, (list, tuple)) or bool(getattr(gradients, "shape", ()))
    found = list(gradients) if is_sequence else [gradients]
    if len(found) != len(wrt):
        raise ValueError(
            f"{label} has {len(wrt)} item(s), but {len(found)} gradient(s) were given."
        )
    return zip(wrt, found)


def _grid(wrt: Any, names: Mapping[Node, str]) -> Any:
    """Nested lists of nameless Values as one array, since they are checked as one; else None."""
    items = flatten(wrt.tolist() if isinstance(wrt, np.ndarray) else wrt)[0]
    if not items or not all(isinstance(x, Value) and x._node not in names for x in items):
        return None
    grid = np.array(wrt, object)
    return grid if grid.size == len(items) else None
