"""Turns an outline into boxes and arrows for Graphviz."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from ...text import palette
from ...text.language import Phrase
from ...text.markup import Matrix, Text, answer, equation, name, plain
from ...text.numbers import quantity
from ..outline.boxes import Arrow, Box
from ..outline.outline import Outline
from ..sheets.paths import EXACT, chain_rule
from ..sheets.sheet import caveats
from .labels import label, line, wrapped
from .picture import Picture

# In characters.
_BOX_WIDTH = 30
_ONE_LINE = 18  # A longer formula and its number go on two lines.
_LONGEST_FORMULA = 60  # A longer one is left to explain().

_LOOKS: dict[str, dict[str, str]] = {
    "input": {"style": "filled,dashed", "color": palette.MUTED},
    "parameter": {
        "style": "filled",
        "color": palette.PARAMETER,
        "fillcolor": palette.PALE_PARAMETER,
        "penwidth": "2",
    },
    "result": {"style": "filled,rounded", "color": palette.INK},
    "loss": {
        "style": "filled,rounded",
        "color": palette.LOSS,
        "fillcolor": palette.PALE_LOSS,
        "peripheries": "2",
    },
}
_FORWARD = {"color": palette.FAINT, "penwidth": "1.2"}

_TO = Phrase("to ", "vers ")
_LEGEND = Phrase(
    "Values go from left to right. Blame comes back along the red arrows.",
    "Les valeurs vont de gauche à droite. La responsabilité remonte par les flèches rouges.",
)


class Diagram:
    """``shown`` has the last word on each text, which is how an exercise blanks its answers."""

    def __init__(self, outline: Outline, shown: Callable[[Text], Text] = lambda text: text) -> None:
        self._outline, self._shown = outline, shown
        arrows = [arrow for box in outline.boxes for arrow in box.arrows]
        # Users' names never serve as identifiers, so nothing they contain can break the file.
        self.ids: dict[Box | Arrow, str] = {
            **{box: f"box{n}" for n, box in enumerate(outline.boxes)},
            **{arrow: f"arrow{n}" for n, arrow in enumerate(arrows)},
        }
        self.picture = Picture(
            graph_attr={"rankdir": "LR", "nodesep": "0.15", "ranksep": "0.15", "pad": "0.1"},
            node_attr={"shape": "box", "fillcolor": "white", "margin": "0.08,0.05"},
            edge_attr={"arrowsize": "0.8"},
        )
        self._add_boxes()
        for arrow in arrows:
            self._add_arrow(arrow)
        if outline.left_out:
            self._add_summary()
        self.picture.attr(label=self._caption(), labelloc="b")

    def _add_boxes(self) -> None:
        boxes = sorted(self._outline.boxes, key=lambda box: box.layer.number if box.layer else 0)
        for layer, inside in groupby(boxes, lambda box: box.layer):
            group = Picture(f"cluster_layer{layer.number}") if layer else self.picture
            for box in reversed(list(inside)) if layer else inside:
                looks = _LOOKS[box.role] | ({"penwidth": "3"} if box.on_path else {})
                group.node(self.ids[box], self._box_label(box), id=self.ids[box], **looks)
            if layer:
                modules = [line(layer.description, palette.MUTED, 12)] if layer.description else []
                title = label(line(layer.title(self._outline.lang), bold=True), *modules)
                group.attr(label=title, labelloc="t", margin="14", style="filled,rounded")
                group.attr(color=palette.PANEL)
                self.picture.subgraph(group)

    def _box_label(self, box: Box) -> str:
        outline = self._outline
        title = [name(box.name)]
        if box.formula is not None:
            title += [" = ", box.formula]
        lines = [
            line(text, size=14, bold=box.formula is None) for text in wrapped(title, _BOX_WIDTH)
        ]
        if box.state_name and box.state_name != box.name:
            lines.append(line(box.state_name, palette.MUTED, 12))
        lines.append(line(quantity(box.value, outline.lang), size=14))
        if box.blame is not None:
            delta = name(box.delta) if box.delta else None
            gradient = equation(delta, outline.gradient(box))
            lines += self._equation(gradient, outline.blame(box), palette.BLAME)
        return label(*lines)

    def _equation(self, left: Text | None, amount: Text, colour: str) -> list[str]:
        """On one line if that is narrow enough, and else on two."""
        both = equation(left, answer(amount))
        rows = amount.rows if isinstance(amount, Matrix) else [[plain(amount)]]
        if left is None or len(plain(left)) + len("".join(rows[-1])) <= _ONE_LINE:
            return [line(self._shown(both), colour)]
        return [line(self._shown(text), colour) for text in (left, ["= ", answer(amount)])]

    def _add_arrow(self, arrow: Arrow) -> None:
        ends = self.ids[arrow.target], self.ids[arrow.source]
        if arrow.passed is None:
            self.picture.edge(*ends, id=self.ids[arrow], **_FORWARD)
            return
        aside = self._outline.wrt is not None and not arrow.on_path
        self.picture.edge(
            *ends,
            label=self._arrow_label(arrow, palette.MUTED if aside else palette.BLAME),
            id=self.ids[arrow],
            dir="back",
            color=palette.PALE_BLAME if aside else palette.BLAME,
            penwidth="3" if arrow.on_path else "1.4",
            weight="4" if arrow.target.role == "result" else "1",
        )

    def _arrow_label(self, arrow: Arrow, colour: str) -> str:
        outline, formula = self._outline, arrow.formula
        fits = formula is not None and len(plain(formula)) <= _LONGEST_FORMULA
        formula = answer(formula) if formula is not None and fits else None
        if arrow.local is None:
            passed = outline.carried(arrow, arrow.passed)
            heading = line([_TO(outline.lang), name(arrow.target.name)], palette.MUTED, 11)
            return label(heading, *self._equation(formula, passed, colour), padding=1, margin=4)
        lines = [line(outline.slope(arrow), palette.MUTED, 11)]
        local = arrow.local
        if np.size(local) > 1 and np.all(local == local.flat[0]):
            local = local.flat[0]
        lines += self._equation(formula, outline.carried(arrow, local), colour)
        if arrow.source.saturated and not arrow.target.saturated:
            exact = outline.carried(arrow, arrow.passed)
            lines += self._equation(EXACT(outline.lang), exact, colour)
        return label(*lines, padding=1, margin=4)

    def _add_summary(self) -> None:
        headline, *details = self._outline.left_out
        lines = [line(headline, bold=True), *(line(text, palette.MUTED) for text in details)]
        self.picture.node("left_out", label(*lines, margin=6), shape="box3d", color=palette.MUTED)
        for box in self._outline.boxes:
            looks = _FORWARD if box.blame is None else {"color": palette.BLAME, "dir": "back"}
            if box.to_hidden:
                self.picture.edge(self.ids[box], "left_out", style="dashed", **looks)
            if box.node.depth and not box.nodes:
                self.picture.edge("left_out", self.ids[box], style="dashed", **looks)

    def _caption(self) -> str:
        outline = self._outline
        chain = chain_rule(outline, outline.wrt) if outline.wrt else []
        remarks = caveats(outline) or [_LEGEND(outline.lang)]
        return label(
            line(" ", size=4),
            *(line(self._shown(text), palette.BLAME, 16) for text in chain),
            *(line(remark, palette.MUTED, 12) for remark in remarks),
        )
