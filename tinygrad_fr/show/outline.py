"""A graph as a learner sees it: a few named boxes, and arrows that carry blame between them."""

from operator import attrgetter
from typing import Any

import numpy as np

from ..core.graph import computed_from
from ..core.node import Node
from ..nn.naming import parameter_names
from ..ops.activations import sigmoid
from ..promises.saturation import bypassed
from ..reading.graph import Graph, node_of
from ..reading.layers import layers_of, members
from ..reading.names import course_names, names_for
from ..text.language import Phrase, chosen_language
from ..text.markup import Text, partial
from ..text.numbers import quantity
from .boxes import Arrow, Box, Role
from .folding import Fold, Folding
from .summary import left_out, what_fits
from .terms.derivatives import Formulas, acts_elementwise, passed_through
from .terms.notation import notation

_DIRECT = Phrase(" (direct)", " (directe)")


class Outline:
    """The boxes under a root, inputs before results, with the engine's numbers in them."""

    def __init__(
        self,
        root: Any,
        wrt: Any = None,
        lang: str | None = None,
        every_op: bool = False,
        max_boxes: int = 60,
    ) -> None:
        if not isinstance(max_boxes, int) or max_boxes < 1:
            raise ValueError(f"max_boxes must be a whole number above 0, not {max_boxes!r}.")
        self.lang = chosen_language(lang)
        top = node_of(root)
        self.graph = graph = Graph(top)
        self.nodes, self.values, self.blames = graph.nodes, graph.values, graph.blames
        self.layers = layers_of(self.nodes)
        self.bypassed = {n for loss in self.nodes if loss.shortcut for n in bypassed(loss)}
        self._state_names = parameter_names(self.nodes)
        target = None if wrt is None else _find_target(wrt, self.nodes, self._state_names)
        self._on_path = computed_from([target], self.nodes) if target else set()

        self._folding = Folding(self.nodes, self._wanted(target), every_op)
        folds, shown = what_fits(self.nodes, self._folding, self._on_path, target, max_boxes)
        self.box_of = self._boxes(top, _in_reading_order(folds, shown))
        self.boxes = list(self.box_of.values())
        self.root = self.box_of[top]
        self.wrt = self.box_of[target] if target else None
        with np.errstate(all="ignore"):
            for box in reversed(self.boxes):
                if box.node in folds:
                    self._open(box, folds[box.node])
            self._mend_saturated_shares()
        self.left_out = left_out(self.nodes, self.box_of, self.lang)

    def gradient(self, box: Box) -> Text:
        return partial(self.root.name, box.name)

    def slope(self, arrow: Arrow) -> Text:
        """The name of a local derivative, which must not pass for the whole gradient."""
        symbol = partial(arrow.source.name, arrow.target.name)
        is_a_part = arrow.source is self.root and arrow.target.adds_shares
        return [symbol, _DIRECT(self.lang)] if is_a_part else symbol

    def blame(self, box: Box) -> Text:
        return quantity(box.blame, self.lang, box.saturated)

    def carried(self, arrow: Arrow, amount: Any) -> Text:
        """An arrow's local derivative, or the blame it passes."""
        return quantity(amount, self.lang, arrow.target.saturated)

    def _wanted(self, target: Node | None) -> set[Node]:
        """The nodes that the course gives a name to, even if the user has not."""
        wanted = {target, *self._state_names}
        for layer in self.layers:
            wanted.update([layer.o, layer.y, *layer.calls[0].inputs])
            wanted.update(call.output for call in layer.calls)
        for node in self.bypassed:
            if node.op is sigmoid:
                wanted.update([node, node.inputs[0]])
        return set(filter(None, wanted))

    def _boxes(self, top: Node, shown: list[Node]) -> dict[Node, Box]:
        suggested = course_names(top, shown, self.layers, self._folding.sources)
        self._names = names_for(shown, self._state_names | suggested)
        owners = members(self.layers)
        for node in shown:  # Data and dropout masks stand inside the layer that reads them.
            for source in self._folding.sources(node) if node in owners else ():
                if source and not source.depth:
                    owners.setdefault(source, owners[node])
        boxes = {}
        for node in shown:
            blame = self.blames.get(node)
            role: Role = "loss" if node is top else "result" if node.depth else "input"
            if role == "input" and (node.tracked or node in self._state_names):
                role = "parameter"
            boxes[node] = Box(
                node,
                self._names[node],
                role,
                self.values.get(node, node.value),
                blame,
                self._state_names.get(node),
                owners.get(node),
                saturated=node in self.bypassed and blame is not None and np.isinf(blame).any(),
                on_path=node in self._on_path,
            )
        return boxes

    def _open(self, box: Box, fold: Fold) -> None:
        """Give a box its formula and its arrows."""
        formulas = Formulas(fold, self._folding, self._names)
        box.nodes, box.formula = fold.nodes, notation(formulas.value)
        box.arrows = [Arrow(box, self.box_of[node]) for node in fold.inputs]
        if box.blame is None:
            return
        delta = self._delta_for(box)
        passed = passed_through(fold, box.blame, self.graph.shares)
        locals_ = passed_through(fold, np.ones_like(box.blame), self.graph.slopes)
        rules, slopes = formulas.rules(delta), formulas.slopes()
        has_product = any(node.op and node.op.kind == "product" for node in fold.nodes)
        for arrow in box.arrows:
            node = arrow.target.node
            if node not in passed:
                continue
            arrow.passed = passed[node]
            arrow.target.received.append(arrow)
            term = rules.get(node)
            is_factor = not np.ndim(box.value) or (
                not has_product
                and np.shape(box.value) == np.shape(arrow.target.value)
                and term is not None
                and acts_elementwise(term, delta)
            )
            if is_factor:
                arrow.local, term = locals_[node], slopes.get(node)
            else:
                box.delta = delta
            arrow.formula = None if term is None else notation(term)

    def _mend_saturated_shares(self) -> None:
        """Where the chain rule gives ∞ × 0, the share is what the engine's shortcuts brought."""
        saturated = [box for box in self.boxes if box.saturated and box.node.op is sigmoid]
        brought = dict.fromkeys((box.node for box in saturated), 0.0)
        for loss in self.nodes if saturated else ():
            if (
                loss.shortcut
                and loss in self.blames
                and not brought.keys().isdisjoint(bypassed(loss))
            ):
                for node, share in self.graph.shortcut_shares(loss).items():
                    if node in brought:
                        brought[node] = brought[node] + share
        for box in saturated:
            for arrow in box.arrows:
                if arrow.passed is not None:
                    arrow.passed = np.where(
                        np.isfinite(arrow.passed), arrow.passed, brought[box.node]
                    )[()]

    def _delta_for(self, box: Box) -> str:
        """δ₂ for o₂ or Z₂, as in the course. Each box needs a letter of its own."""
        delta = "δ" + box.name[len(box.name.rstrip("0123456789")) :]
        taken = {*self._names.values(), *(other.delta for other in self.boxes)}
        return f"δ_{box.name}" if delta in taken else delta


def _in_reading_order(folds: dict[Node, Fold], shown: list[Node]) -> list[Node]:
    """Inputs before results, and the leaves in the order that the formulas mention them."""
    by_depth = attrgetter("depth")
    mentioned = [node for box in sorted(folds, key=by_depth) for node in folds[box].inputs]
    return sorted(dict.fromkeys(mentioned + shown), key=by_depth)


def _find_target(wrt: Any, nodes: list[Node], state_names: dict[Node, str]) -> Node:
    """The node that ``wrt`` means: a Value or a Tensor of the graph, or its name."""
    if isinstance(wrt, str):
        found = [node for node in nodes if wrt in (node.name, state_names.get(node))]
        if len(found) != 1:
            raise ValueError(
                f"wrt={wrt!r} must name one node of this graph, but {len(found)} have that name. "
                "Pass the Value or the Tensor itself."
            )
        target = found[0]
    else:
        target = node_of(wrt, "wrt")
    label = repr(target.name) if target.name else "wrt"
    if not target.tracked:
        raise ValueError(f"{label} takes no blame. Create it with requires_grad=True.")
    if target not in nodes:
        raise ValueError(f"The root was not computed from {label}, so no path joins them.")
    return target
