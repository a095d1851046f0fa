"""Runs part of a graph again, forward or backward, on other numbers or on symbols."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from ..core.node import Node
from ..core.walk import Shares, Sharing, walk
from ..ops.indexing import in_one_piece, setitem
from ..promises.draft import Draft

Values = Mapping[Node, Any]


def shaped(node: Node, values: Iterable[Any]) -> list[Any]:
    """For a Value's op, NumPy's floats: Python's have no shape, and raise instead of giving ∞."""
    return [np.float64(x) if type(x) is type(node.value) is float else x for x in values]


def forward(node: Node, inputs: list[Any]) -> Any:
    """A node's op, on other numbers."""
    assert node.op is not None
    if node.op is setitem and type(node.saved[1]) is Draft and type(inputs[0]) is np.ndarray:
        inputs[0][node.params["index"]] = inputs[1]  # The write before made this copy.
        return inputs[0]
    return node.op.forward(*inputs, **node.params)


def run_again(
    nodes: Iterable[Node],
    changed: Values,
    compute: Callable[[Node, list[Any]], Any] = forward,
    sources: Callable[[Node], Sequence[Node | None]] = attrgetter("inputs"),
) -> dict[Node, list[Any]]:
    """What each of ``nodes`` would have saved, had the values below been those of ``changed``."""
    values: dict[Any, Any] = dict(changed)
    saved = {}
    for node in nodes:
        inputs = shaped(node, map(values.get, sources(node), node.saved[1:]))
        values[node] = compute(node, inputs)
        saved[node] = [values[node], *inputs]
    return saved


def walk_until(start: Node, seed: Any, sharing: Sharing, stops: Callable[[Node], bool]) -> Values:
    """The blame that a walk from ``start`` brings to the nodes where it ``stops``."""
    found: dict[Node, Any] = {}

    def going_on(shares: Shares) -> Shares:
        for node, share in shares:
            if node.depth and not stops(node):
                yield node, share
            else:
                found[node] = found[node] + share if node in found else share

    for _ in going_on([(start, seed)]):
        list(walk(start, seed, lambda node, blame: going_on(sharing(node, in_one_piece(blame)))))
    return {node: in_one_piece(blame) for node, blame in found.items()}
