"""Pairs each of the user's gradients with the node that it is the gradient of."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, ValuesView
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from ...core.node import Node
from ...core.value import Value
from ...core.variable import Variable
from ...nn.module import Module
from ...numpy.conversion import as_operand, plain
from ...reading.graph import node_of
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


@dataclass(eq=False)
class Claim:
    """The user says that ``given`` is the gradient for ``nodes``: one, or an array of Values."""

    name: str
    nodes: tuple[Node, ...]
    shape: tuple[int, ...]
    given: Any

    @property
    def is_parameter(self) -> bool:
        return not self.nodes[0].depth

    def read(self, numbers: Mapping[Node, Any], default: Any = 0.0) -> Any:
        """What ``numbers`` has for these nodes, as one float64 array."""
        if len(self.nodes) > 1 or self.nodes[0] in numbers:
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
    elif isinstance(wrt, (Iterator, ValuesView)):
        wrt = list(wrt)
    if isinstance(gradients, Mapping) and not isinstance(wrt, Mapping):
        claims = list(by_key(network, gradients))
        _require_all(wrt, claims, network)
    elif wrt is None:
        raise TypeError(
            "Give the gradients as a dict, such as {'W1': dW1}, or say what they are the "
            "gradients of, as in compare(loss, [dW1, db1], wrt=[W1, b1])."
        )
    else:
        claims = list(paired(wrt, gradients, "wrt", network.labels))
    return checked(claims)


def checked(claims: list[Claim]) -> list[Claim]:
    """``claims``, provided that there are some and that none is made twice."""
    if not claims:
        raise ValueError("There are no gradients to check. Give at least one.")
    nodes: set[Node] = set()
    names: dict[str, int] = defaultdict(int)
    for claim in claims:
        if not nodes.isdisjoint(claim.nodes):
            raise ValueError(f"The gradient of {claim.name} was given twice.")
        nodes.update(claim.nodes)
        names[claim.name] += 1
        if names[claim.name] > 1:
            claim.name += f" ({names[claim.name]})"
    return claims


def by_key(
    network: Network, gradients: Mapping[Any, Any], other_names: Iterable[str] = ()
) -> Iterator[Claim]:
    """The claims of a dict keyed by node or by name. An error also suggests ``other_names``."""
    named = network.called
    for position, (key, given) in enumerate(gradients.items()):
        if isinstance(key, Variable):
            yield _claim(
                network.labels.get(key._node, key.name or f"gradients[{position}]"),
                key._node,
                given,
            )
        elif not isinstance(key, str):
            raise TypeError(f"A key must be a name, a Value or a Tensor, not {key!r}.")
        elif (meant := meant_by(key, named)) is None:
            raise ValueError(
                unknown_name(key, dict.fromkeys([*other_names, *named]))
                + _NAMELESS * (not network.labels)
            )
        elif len(named[meant]) > 1:
            raise ValueError(
                f"{len(named[meant])} nodes of this graph are called {meant!r}. Rename them, or "
                "use the one you mean as the key."
            )
        else:
            (node,) = named[meant]
            if meant != network.labels.get(node) and node in network.state_names:
                # Whoever asks for W1 as the pictures do gets B1 and W2 back, not 0.bias.
                network.labels |= {
                    n: network.names[n] for n in network.state_names if n in network.names
                }
            yield _claim(meant, node, given)


def _require_all(wrt: Any, claims: list[Claim], network: Network) -> None:
    claimed = {node for claim in claims for node in claim.nodes}
    for variable in [] if wrt is None else flatten(wrt)[0]:
        if (node := node_of(variable, "Each item of wrt")) not in claimed:
            name = network.labels.get(node, "one of its items")
            raise ValueError(f"wrt asks for the gradient of {name}, but none was given.")


def paired(
    wrt: Any, gradients: Any, label: str, names: Mapping[Node, str], nested: bool = False
) -> Iterator[Claim]:
    """Go down ``wrt`` and ``gradients`` together. ``label`` names what has no name of its own."""
    if isinstance(gradients, (Iterator, ValuesView)):
        gradients = list(gradients)
    if isinstance(wrt, Variable):
        yield _claim(names.get(wrt._node, label), wrt._node, gradients)
    elif isinstance(wrt, Mapping):
        for key, given in _keyed_like(wrt, gradients, label).items():
            name = f"{label}[{key!r}]" if nested or not isinstance(key, str) else key
            # A key at the top is a name that the user chose, so it wins over the nodes' own.
            yield from paired(wrt[key], given, name, names if nested else {}, True)
    elif not isinstance(wrt, (list, tuple)) and getattr(wrt, "dtype", None) != np.object_:
        raise TypeError(
            f"{label} must be a Value or a Tensor of the loss's graph, not {type(wrt).__name__}. "
            "To check a function of plain arrays, use tg.gradcheck."
        )
    elif (nested or isinstance(wrt, np.ndarray)) and (grid := _grid(wrt, names)) is not None:
        nodes = tuple(_tracked(label, value._node) for value in grid.flat)
        yield Claim(label, nodes, grid.shape, _numbers(label, gradients))
    else:
        for position, (branch, given) in enumerate(zip(wrt, _listed(gradients, len(wrt), label))):
            yield from paired(branch, given, f"{label}[{position}]", names, True)


def _keyed_like(wrt: Mapping[Any, Any], gradients: Any, label: str) -> dict[Any, Any]:
    if not isinstance(gradients, Mapping):
        return dict(zip(wrt, _listed(gradients, len(wrt), label)))
    keyed = {}
    for key, given in gradients.items():
        if (meant := meant_by(key, wrt)) is None:
            raise ValueError(unknown_name(key, wrt))
        if meant in keyed:
            raise ValueError(f"The gradient of {meant} was given twice.")
        keyed[meant] = given
    return keyed


def _listed(gradients: Any, count: int, label: str) -> list[Any]:
    is_sequence = isinstance(gradients, (list, tuple)) or bool(getattr(gradients, "shape", ()))
    found = list(gradients) if is_sequence else [gradients]
    if len(found) != count:
        raise ValueError(f"{label} has {count} item(s), but {len(found)} gradient(s) were given.")
    return found


def _grid(wrt: Any, names: Mapping[Node, str]) -> Any:
    """Nested lists of nameless Values as one array, since they are checked as one; else None."""
    items = flatten(wrt.tolist() if isinstance(wrt, np.ndarray) else wrt)[0]
    if not items or not all(isinstance(x, Value) and x._node not in names for x in items):
        return None
    grid = np.array(wrt, object)
    return grid if grid.size == len(items) else None


def _claim(name: str, node: Node, given: Any) -> Claim:
    return Claim(name, (_tracked(name, node),), np.shape(node.value), _numbers(name, given))


def _tracked(name: str, node: Node) -> Node:
    if not node.tracked:
        raise ValueError(f"{name} has no gradient to compare with: give it requires_grad=True.")
    return node


def _numbers(name: str, given: Any) -> Any:
    if given is None:
        raise TypeError(f"The gradient of {name} is None. Is a return statement missing?")
    try:
        return np.array(plain(as_operand(given)))
    except (TypeError, ValueError) as error:
        raise TypeError(f"The gradient of {name} is not an array of numbers. {error}") from None
