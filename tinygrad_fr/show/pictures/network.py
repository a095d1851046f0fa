"""``tg.draw_network``: the textbook view of one sample, with neurons in columns."""

import os
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.mode import set_recording
from ...core.node import Node
from ...core.tensor import Tensor
from ...nn.module import in_mode
from ...numpy.conversion import as_operand, plain
from ...ops.products import linear
from ...reading.graph import node_of
from ...reading.network import Network
from ...text import palette
from ...text.language import Phrase
from ...text.markup import Text, equation, name
from ...text.numbers import count, number
from ..outline.outline import Outline
from .draw import finished
from .labels import label, line
from .picture import Picture

# In points.
_COLUMN_GAP = 330
_ROW_GAP = 120
_DIAMETER = 106
_INPUT_DIAMETER = 76

_INPUT = Phrase("Input", "Entrée")
_TARGET = Phrase("Target", "Cible")
_MORE = Phrase("{n} more", "{n} autres")
_LEGEND = Phrase(
    "Each edge shows its weight w. The thicker it is, the more blame |w × δ| it passes back.",
    "Chaque arête porte son poids w. Plus elle est épaisse, plus la responsabilité |w × δ| "
    "qu’elle renvoie est grande.",
)


def draw_network(
    model: Any,
    x: Any,
    target: Any,
    loss: Callable[[Any, Any], Any],
    path: str | os.PathLike[str] | None = None,
    *,
    lang: str | None = None,
    max_neurons: int = 6,
) -> Picture:
    """Draw a chain of Linear layers on one sample: each neuron's o, y and δ, and each weight.

    The model runs once, without dropout, and no ``.grad`` changes. A layer with more than
    ``max_neurons`` neurons shows its first and last ones. ``path`` is as for ``tg.draw``.

    >>> model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1), nn.Sigmoid())
    >>> picture = tg.draw_network(model, [1.0, 2.0], [1.0], nn.MSELoss(), "network.dot")
    """
    if not isinstance(max_neurons, int) or max_neurons < 3:
        raise ValueError(f"max_neurons must be a whole number from 3 up, not {max_neurons!r}.")
    if isinstance(loss, type):
        raise TypeError(f"loss must be ready to call. Did you mean {loss.__name__}()?")
    # Blame is asked for on x, so that it also goes through layers that are frozen.
    sample = Tensor(plain(as_operand(x)), requires_grad=True)
    with in_mode(model, training=False), set_recording(True):
        cost = loss(model(sample), target)
    node_of(cost, "The loss")
    outline = Outline(cost, None, lang)
    return finished(_Columns(outline, target, max_neurons).picture, outline, path)


class _Columns:
    def __init__(self, outline: Outline, target: Any, max_neurons: int) -> None:
        self.lang, network = outline.lang, outline.network
        sums = _chain(network)
        self.widths = [sums[0].saved[1].size, *(o.value.size for o in sums)]
        self.slots = [_slots(width, max_neurons) for width in self.widths]
        self.top = max(map(len, self.slots)) * _ROW_GAP / 2 + 22
        self.picture = Picture(
            graph_attr={"layout": "neato", "inputscale": "72", "outputorder": "edgesfirst"},
            node_attr={"shape": "plain"},
            edge_attr={"dir": "none", "tailport": "e", "headport": "w"},
        )
        self._add_column(0, _INPUT(self.lang), " ", {"x": sums[0].saved[1]})
        outputs = {network.layer(n): n for n, k in network.layers.letters.items() if k == "y"}
        for layer, o in zip(network.layers.shown.values(), sums):
            facts = {"o": o.value, "y": outputs.get(layer.number, o).value, "δ": network.blame(o)}
            self._add_column(layer.number, layer.title(self.lang), layer.description or " ", facts)
        self._add_targets(np.ravel(plain(as_operand(target))))
        self._add_edges([o.saved[2] for o in sums], [np.ravel(network.blame(o)) for o in sums])
        cost = line(equation(name("C"), number(np.sum(outline.root.value))), size=17)
        caption = label(line(" ", size=6), cost, line(_LEGEND(self.lang), palette.MUTED))
        self.picture.attr(label=caption, pad="0.15")

    def _centre(self, column: int, neuron: int | None) -> tuple[float, float]:
        slots = self.slots[column]
        return column * _COLUMN_GAP, ((len(slots) - 1) / 2 - slots.index(neuron)) * _ROW_GAP

    def _put(self, identifier: str, text: str, x: float, y: float, **looks: str) -> None:
        self.picture.node(identifier, text, pos=f"{x:.1f},{y:.1f}!", **looks)

    def _add_column(self, column: int, title: str, subtitle: Text, facts: dict[str, Any]) -> None:
        heading = label(line(title, size=15, bold=True), line(subtitle, palette.MUTED, 12))
        self._put(f"heading{column}", heading, column * _COLUMN_GAP, self.top)
        looks = {
            "shape": "circle",
            "fixedsize": "shape",
            "width": f"{_diameter(column) / 72:.3f}",
            "style": "filled" if column else "filled,dashed",
            "color": palette.PARAMETER if column else palette.MUTED,
            "fillcolor": palette.PALE_PARAMETER if column else "white",
            "penwidth": "1.5",
        }
        for neuron in self.slots[column]:
            x, y = self._centre(column, neuron)
            if neuron is None:
                hidden = count(self.widths[column] - len(self.slots[column]) + 1, self.lang)
                more = line(_MORE(self.lang, n=hidden), palette.MUTED)
                self._put(f"more{column}", label(line("…", size=20), more), x, y)
                continue
            lines = [_fact(letter, numbers.flat[neuron]) for letter, numbers in facts.items()]
            if not column:
                lines = [
                    line(name(f"x{neuron + 1}")),
                    line(number(facts["x"].flat[neuron]), size=12),
                ]
            self._put(f"n{column}_{neuron}", label(*lines, padding=1), x, y, **looks)

    def _add_targets(self, targets: Any) -> None:
        """One beside each output, or else the index of the right class under the heading."""
        last = len(self.widths) - 1
        x = last * _COLUMN_GAP + _DIAMETER + 25
        one_each = targets.size == self.widths[last]
        below = " " if one_each else ", ".join(map(number, targets[:3]))
        heading = label(line(_TARGET(self.lang), size=15, bold=True), line(below, size=12))
        self._put("targets", heading, x + 20 * (not one_each), self.top)
        for neuron in self._neurons(last) if one_each else ():
            text = label(_fact(f"e{neuron + 1}", targets[neuron]))
            looks = {"shape": "box", "style": "dashed", "color": palette.MUTED}
            self._put(f"target{neuron}", text, x, self._centre(last, neuron)[1], **looks)

    def _neurons(self, column: int) -> list[int]:
        return [neuron for neuron in self.slots[column] if neuron is not None]

    def _add_edges(self, weights: list[Any], deltas: list[Any]) -> None:
        edges = [
            (column, start, end, W[end, start], W[end, start] * delta[end])
            for column, (W, delta) in enumerate(zip(weights, deltas), 1)
            for end in self._neurons(column)
            for start in self._neurons(column - 1)
        ]
        sizes = np.nan_to_num(np.abs([blame for *_, blame in edges]))
        for (column, start, end, weight, _), share in zip(edges, sizes / (sizes.max() or 1)):
            self.picture.edge(
                f"n{column - 1}_{start}",
                f"n{column}_{end}",
                penwidth=f"{0.6 + 6.4 * share:.2f}",
                color=f"{palette.BLAME}{int(70 + 120 * share):02x}",
            )
            (x0, y0), (x1, y1) = self._centre(column - 1, start), self._centre(column, end)
            x0, x1 = x0 + _diameter(column - 1) / 2, x1 - _diameter(column) / 2
            # This far from its neuron, each label falls between two others and covers none.
            t = 1 / max(len(self.slots[column - 1]) + 1, 5)
            text = label(line(f" {number(weight, 3)} ", size=11), padding=0, background="white")
            self._put(f"w{column}_{end}_{start}", text, x1 + t * (x0 - x1), y1 + t * (y0 - y1))


def _fact(letter: str, value: float) -> str:
    colour = palette.BLAME if letter == "δ" else palette.INK
    return line(equation(name(letter), number(value)), colour, 12)


def _diameter(column: int) -> int:
    return _DIAMETER if column else _INPUT_DIAMETER


def _slots(width: int, room: int) -> list[int | None]:
    """The neurons of a column from top to bottom, with None for those left out."""
    if width <= room:
        return list(range(width))
    return [*range(room // 2), None, *range(width - (room - 1) // 2, width)]


def _chain(network: Network) -> list[Node]:
    """The o of each layer, provided that they can be drawn as columns."""
    layers = network.layers.shown.values()
    sums = [o for layer in layers for o in layer.sums]
    if not sums or not all(layer.sums for layer in layers) or any(o.op is not linear for o in sums):
        raise ValueError(
            "draw_network needs a model whose parameters are all in nn.Linear layers. "
            "tg.draw(loss) draws any graph."
        )
    if (samples := sums[0].value.size // sums[0].value.shape[-1]) != 1:
        raise ValueError(f"draw_network shows one sample, but got {samples}. Pass X[0] and y[0].")
    for before, o in pairwise(sums):
        source = o.inputs[0]
        while source and source is not before and len(parents := {*source.inputs} - {None}) == 1:
            source = parents.pop()
        if source is not before or before.value.size != o.saved[1].size:
            raise ValueError(
                f"draw_network needs each layer to feed only on the one before, but layer "
                f"{network.layer(o)} does not. tg.draw(loss) draws any graph."
            )
    return sums
