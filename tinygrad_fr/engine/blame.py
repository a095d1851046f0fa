"""Runs the walk for those who want its results, and keeps the promises that go with it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from ..ops.activations import sigmoid
from .arraylike import plain
from .compact import Compact
from .node import Node, Shares, apply_rules
from .walk import walk
from .zero_blame import guarded

Operands = Callable[[Node], Sequence[Any]]


@np.errstate(all="ignore")
def blame_of(
    root: Node,
    seed: Any,
    targets: Collection[Node] | None = None,
    within: Container[Node] | None = None,
    operands: Operands | None = None,
) -> dict[Node, Any]:
    """The blame of each target that ``root`` depends on.

    Args:
        targets: by default the leaves, and the other nodes that keep a ``.grad`` get it on the way.
        within: if given, blame is only passed to these nodes.
        operands: gives what a node's rules run on, in place of its saved values.
    """
    try:
        found = collect(root, seed, targets, within, operands)
        if not _has_nan(found.values()):
            return found
    except ArithmeticError:  # Python floats raise where NumPy's give infinity.
        pass
    return collect(root, seed, targets, within, operands, careful=True)


def shares_of(
    node: Node,
    blame: Any,
    within: Container[Node] | None = None,
    operands: Operands | None = None,
    careful: bool = False,
) -> Shares:
    """The shares that a node's own rules give, whether or not it has a shortcut."""
    inputs = node.inputs if within is None else [p if p in within else None for p in node.inputs]
    op = guarded(node.op) if careful and node.op else node.op
    return apply_rules(op, blame, inputs, operands(node) if operands else node.saved, node.params)


def bypassed(loss: Node) -> set[Node]:
    """The nodes that a loss's shortcut skips: its sigmoid, and any reshaping after it."""
    skipped: set[Node] = set()
    pending = [loss.inputs[0]]
    while pending:
        node = pending.pop()
        if node is not None and node not in skipped:
            skipped.add(node)
            if node.op is not sigmoid:
                pending += node.inputs
    return skipped


def collect(
    root: Node,
    seed: Any,
    targets: Collection[Node] | None = None,
    within: Container[Node] | None = None,
    operands: Operands | None = None,
    careful: bool = False,
) -> dict[Node, Any]:
    """One walk for ``blame_of``, with or without the guards of ``zero_blame``."""

    def in_general(node: Node, blame: Any) -> Shares:
        if type(node) is Compact and not (careful or operands):
            # A share too many costs less here than asking which are needed.
            return node.shares(blame) if node in within else ()  # type: ignore[operator]
        return shares_of(node.shortcut or node, blame, within, operands, careful)

    sharing = in_general if careful or operands or within is not None else None
    found = {}
    reported: dict[Node, Any] = {}
    for node, blame in walk(root, seed, sharing):
        if not node.depth and targets is None:
            found[node] = blame
            continue
        if node.shortcut:
            _report_bypassed(node, blame, targets, operands, reported)
        if node.retains if targets is None else node in targets:
            if reported and node in reported:
                blame = blame + reported.pop(node)
            if targets is None:
                node.grad = blame
            else:
                found[node] = blame
    if targets is not None:
        return found | reported
    for node, blame in reported.items():
        node.grad = blame
    return found


def _report_bypassed(
    loss: Node,
    blame: Any,
    targets: Collection[Node] | None,
    operands: Operands | None,
    reported: dict[Node, Any],
) -> None:
    """Find ∂L/∂a for whoever asks at ``a``. It goes no further: z has its share already."""
    a = loss.inputs[0]
    if targets is None and a is not None and a.op is sigmoid and not a.retains:
        return
    skipped = bypassed(loss)
    asked = {node for node in skipped if (node.retains if targets is None else node in targets)}
    if not asked:
        return

    def down_to_sigmoid(node: Node, blame: Any) -> Shares:
        return () if node.op is sigmoid else shares_of(node, blame, skipped, operands, careful=True)

    for node, share in walk(loss, blame, down_to_sigmoid):
        if node in asked:
            reported[node] = reported[node] + share if node in reported else share


def _has_nan(blames: Iterable[Any]) -> bool:
    for blame in blames:
        if type(blame) is ndarray and blame.size:
            blame = blame.item(blame.argmax())  # The quickest test: argmax stops at a NaN.
        elif not isinstance(blame, float):
            blame = np.max(plain(blame), initial=0)
        if blame != blame:
            return True
    return False
