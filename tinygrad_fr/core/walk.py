"""The backward walk: the chain rule, applied from the loss down to the leaves."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..ops.indexing import Pieces, setitem
from .node import Node, ReleasedGraphError
from .op import Rule, priority

Shares = Iterable[tuple[Node, Any]]
Sharing = Callable[[Node, Any], Shares]


def walk(
    root: Node, seed: Any, sharing: Sharing, shortcuts: bool = False
) -> Iterator[tuple[Node, Any]]:
    """Each node under ``root`` with its blame, which is ∂root/∂node times ``seed``.

    A node is deeper than all of its inputs. So by the time the walk comes down to a node's
    depth, everything that used the node has handed over its share, and its blame is complete.
    With ``shortcuts``, a node that has one lets it pass the blame on; see ``promises.saturation``.
    """
    waiting: defaultdict[int, dict[Node, Any]] = defaultdict(dict)
    waiting[root.depth][root] = seed
    depth = root.depth
    while waiting:
        for node, blame in waiting.pop(depth, {}).items():
            if type(blame) is Pieces and node.op is not setitem:
                blame = blame.total()
            yield node, blame
            if not depth:
                continue
            for parent, share in sharing((shortcuts and node.shortcut) or node, blame):
                received = waiting[parent.depth]
                # Where several paths meet, their shares add up.
                received[parent] = received[parent] + share if parent in received else share
        depth -= 1


def shares(
    node: Node,
    blame: Any,
    within: Container[Node] | None = None,
    saved: Sequence[Any] = (),
    rules: Sequence[Rule | None] = (),
) -> Shares:
    """Each tracked input of ``node``, with the share of ``blame`` that its rule gives it.

    Args:
        within: if given, only these inputs get a share.
        saved, rules: what to use in place of the node's own values, and of its op's own rules.
    """
    op, own, params = node.op, node.saved, node.params
    if op is None:
        raise ReleasedGraphError
    if type(blame) is float and type(own[0]) is not float:
        blame = np.float64(blame)  # The op ran on NumPy's numbers, which have a shape.
    arguments = (blame, *(saved or own))
    if op.variadic:
        return _each_part(node, op.rules[0](*arguments, **params), within)
    found = []
    position = 0
    for parent in node.inputs:
        rule = (rules or op.rules)[position]
        position += 1  # noqa: SIM113
        if rule and parent and parent.tracked and (within is None or parent in within):
            share = rule(*arguments, **params) if params else rule(*arguments)
            found.append((parent, share if type(share) is float else fitted(share, own[position])))
    return found


def _each_part(node: Node, parts: Sequence[Any], within: Container[Node] | None) -> Shares:
    return [
        (parent, fitted(share, like))
        for parent, share, like in zip(node.inputs, parts, node.saved[1:])
        if parent and parent.tracked and (within is None or parent in within)
    ]


def fitted(share: Any, like: Any) -> Any:
    """A share in the shape and the dtype of the input that it goes to."""
    if type(like) is float:
        total = undo_broadcast(share, ()) if share.ndim else share
        return total if priority(total) else float(total)
    if share.shape != like.shape:
        share = undo_broadcast(share, like.shape)
    return share if share.dtype == like.dtype else share.astype(like.dtype)


def undo_broadcast(share: Any, shape: tuple[int, ...]) -> Any:
    """An element that was used in many places is to blame for the sum of them."""
    extra = share.ndim - len(shape)
    if share.shape[extra:] == shape:
        return np.add.reduce(share, tuple(range(extra)))
    stretched = [extra + axis for axis, length in enumerate(shape) if length == 1]
    return np.add.reduce(share, (*range(extra), *stretched)).reshape(shape)
