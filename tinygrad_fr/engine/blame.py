"""Runs the walk for those who want its results, and keeps the promises that go with it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Sequence
from typing import Any

import numpy as np

from ..ops.activations import sigmoid
from .arraylike import plain
from .node import Node, Shares, apply_rules
from .walk import Sharing, walk
from .zero_blame import guarded

Operands = Callable[[Node], Sequence[Any]]


def blame_of(
    root: Node,
    seed: Any,
    targets: Collection[Node] | None = None,
    within: Container[Node] | None = None,
    operands: Operands | None = None,
) -> dict[Node, Any]:
    """The blame of each target that ``root`` depends on.

    Args:
        targets: by default, the nodes that keep a ``.grad``.
        within: if given, blame is only passed to these nodes.
        operands: gives what a node's rules run on, in place of its saved values.
    """
    with np.errstate(all="ignore"):
        try:
            found = _collect(root, seed, targets, within, operands, careful=False)
            if not _has_nan(found, targets):
                return found
        except ArithmeticError:  # Python floats raise where NumPy's give infinity.
            pass
        return _collect(root, seed, targets, within, operands, careful=True)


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


def _collect(
    root: Node,
    seed: Any,
    targets: Collection[Node] | None,
    within: Container[Node] | None,
    operands: Operands | None,
    careful: bool,
) -> dict[Node, Any]:
    sharing: Sharing | None = None
    if careful or within is not None or operands:
        sharing = lambda node, blame: shares_of(  # noqa: E731
            node.shortcut or node, blame, within, operands, careful
        )
    found = {}
    shortened = []
    for node, blame in walk(root, seed, sharing):
        if node.retains if targets is None else node in targets:
            found[node] = blame
        if node.shortcut:
            shortened.append((node, blame))
    for loss, blame in shortened:
        _report_bypassed(loss, blame, targets, operands, found)
    return found


def _report_bypassed(
    loss: Node,
    blame: Any,
    targets: Collection[Node] | None,
    operands: Operands | None,
    found: dict[Node, Any],
) -> None:
    """Add ∂L/∂a to what is found at ``a``. It goes no further: z has had its share already."""
    skipped = bypassed(loss)
    asked = [node for node in skipped if (node.retains if targets is None else node in targets)]
    if not asked:
        return

    def down_to_sigmoid(node: Node, blame: Any) -> Shares:
        return () if node.op is sigmoid else shares_of(node, blame, skipped, operands, careful=True)

    reported = dict(walk(loss, blame, down_to_sigmoid))
    for node in asked:
        if node in reported:
            found[node] = found[node] + reported[node] if node in found else reported[node]


def _has_nan(found: dict[Node, Any], targets: Collection[Node] | None) -> bool:
    for node, blame in found.items():
        if node.depth and targets is None:
            continue  # A NaN there has reached the leaves as well.
        if type(blame) is not float:
            blame = plain(blame)
            blame = np.vdot(blame, blame)  # One quick pass, and NaN only if an element is.
        if blame != blame:
            return True
    return False
