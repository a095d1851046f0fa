"""``tg.gradients``: the gradients of a graph already built, as numbers or as a new graph."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from .backward import seed_for
from .blame import blame_targets, with_zero_blame_rule
from .graph import between
from .mode import set_recording
from .node import Node
from .recording import standing_for
from .tensor import Tensor
from .trees import flatten
from .value import Value
from .variable import Variable


def gradients(output: Variable, inputs: Any, create_graph: bool = False) -> Any:
    """∂output/∂input for each of ``inputs``, without touching any ``.grad``.

    ``inputs`` is a Value or a Tensor, or nested lists, tuples and dicts of them, and the result
    has the same layout. It holds floats and arrays, or with ``create_graph`` nodes that can be
    differentiated in their turn. An input that ``output`` does not depend on gets zeros.

    >>> x = tg.Value(2.0)
    >>> slope = tg.gradients(x**3, x, create_graph=True)
    >>> slope.data, tg.gradients(slope, x)
    (12.0, 12.0)
    """
    if not isinstance(output, Variable):
        raise TypeError(f"The output must be a Value or a Tensor, not {type(output).__name__}.")
    variables, rebuild = flatten(inputs)
    for variable in variables:
        if not (isinstance(variable, Variable) and variable.requires_grad):
            raise TypeError(
                f"Each input must be a Value or a Tensor with requires_grad=True, not {variable!r}."
            )
    root, nodes = output._node, [variable._node for variable in variables]
    return rebuild(gradients_at(root, seed_for(root), nodes, between(root, nodes), create_graph))


def gradients_at(
    root: Node, seed: Any, nodes: Sequence[Node], within: Container[Node] | None, create_graph: bool
) -> list[Any]:
    """The blame of each of ``nodes``, in the form that users get it."""
    if not create_graph:
        found = with_zero_blame_rule(blame_targets, root, seed, set(nodes), within, None)
        taken: set[int] = set()
        return [_as_numbers(found.get(node), node.value, taken) for node in nodes]
    with set_recording(True):
        start = _as_node(seed, root.value)
        found = with_zero_blame_rule(blame_targets, root, start, set(nodes), within, _as_handles)
        return [_as_node(found.get(node), node.value) for node in nodes]


def _as_numbers(blame: Any, like: Any, taken: set[int]) -> Any:
    """A float, or an array that shares no memory with those ``taken`` so far."""
    if type(like) is float:
        return 0.0 if blame is None else float(blame)
    if blame is None:
        return np.zeros(like.shape, like.dtype)
    is_own = type(blame) is np.ndarray and blame.base is None and id(blame) not in taken
    taken.add(id(blame))
    return np.array(blame, like.dtype, copy=None if is_own else True)


def _as_node(blame: Any, like: Any) -> Variable:
    if not isinstance(blame, Variable):
        return handle_on(None, _as_numbers(blame, like, set()))
    # A node of its own: the walk may hand the same one to several inputs.
    value = blame._plain()
    node = standing_for(blame._node, float(value) if type(like) is float else np.asarray(value))
    return handle_on(node, node.value)


def _as_handles(node: Node) -> list[Any]:
    """A node's saved values as Values and Tensors, so that its rules record what they compute."""
    return [
        value if source is None else handle_on(source, value)
        for source, value in zip((node, *node.inputs), node.saved)
    ]


def handle_on(node: Node | None, value: Any) -> Variable:
    """A handle that holds ``value``, and passes its blame to ``node``."""
    if node is None or node.value is not value:
        node = standing_for(node, value)
    return Value._of(node) if type(value) is float else Tensor._of(node)
