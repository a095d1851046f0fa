"""Frees the graphs of past training steps, so that keeping old losses costs next to nothing.

Each leaf remembers, weakly, the losses that blamed it. When a later backward pass finds that the
leaf has been updated, those losses belong to the past and let go of their graphs.
"""

from collections.abc import Iterable
from weakref import ref

from .graph import computed_from, reachable
from .node import Leaf, Node

_NEAR_ROOT = 16
_SWEEP_EVERY = 1024


def release_outdated(root: Node, leaves: Iterable[Leaf]) -> None:
    """Release what the updates of ``leaves`` have outdated, and remember ``root`` in its turn."""
    current = _scalars_near(root)
    fresh = current.copy()
    updated = []
    old = []
    examined = None  # A model's leaves all hold the same list, which needs only one look.
    for leaf in leaves:
        losses = leaf.losses
        if not leaf.updated and losses:
            if losses[-1] is not current[-1]:
                _extend(losses, current)
            continue
        if losses is not examined and losses:
            examined = losses
            for reference in losses:
                if (loss := reference()) is not None:
                    old.append(loss)
        updated.append(leaf)
        leaf.losses = fresh
    if old:
        _release(old, root)
    for leaf in updated:
        leaf.updated = False


def _scalars_near(root: Node) -> list[ref[Node]]:
    """The root and the scalars just below it: users keep ``loss``, but blame ``loss / n``."""
    if root.op is not None and root.op.kind == "loss":
        return [ref(root)]
    near = [root]
    for node in near:
        for parent in node.inputs:
            if parent is not None and parent.depth and not getattr(parent.value, "ndim", 0):
                near.append(parent)
        if len(near) > _NEAR_ROOT:
            break
    return list(map(ref, near[_NEAR_ROOT::-1]))


def _extend(losses: list[ref[Node]], current: list[ref[Node]]) -> None:
    # A leaf that is never updated must not pile up dead references.
    if len(losses) % _SWEEP_EVERY < len(current):
        losses[:] = [loss for loss in losses if loss() is not None]
    losses += current


def _release(old: list[Node], root: Node) -> None:
    """Release those of ``old`` that depend on an updated leaf, unless ``root`` still uses them."""
    unused = set(old).difference(reachable([root]))
    nodes = reachable(unused)
    updated = [node for node in nodes if isinstance(node, Leaf) and node.updated]
    for loss in unused & computed_from(updated, nodes):
        loss.release()
