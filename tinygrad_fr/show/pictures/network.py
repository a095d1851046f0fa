"""``tg.draw_network``: the textbook view of one sample, with neurons in columns."""

import os
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...core.mode import set_recording
from ...core.tensor import Tensor
from ...nn.module import in_mode
from ...numpy.conversion import as_operand, plain
from ...reading.graph import node_of
from ...reading.layers import Layer
from ...text import palette
from ...text.language import Phrase
from ...text.markup import Text, equation, name
from ...text.numbers import count, number
from ..outline import Outline
from ..sheets.sheet import table_of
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


class Edge(NamedTuple):
    column: int  # That of the neuron it leads to.
    start: int
    end: int
    weight: float
    blame: float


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
    outline = Outline(cost, lang=lang)
    picture = _Network(outline, target, max_neurons).picture
    picture.table = table_of(outline)
    if path is not None:
        picture.write(path)
    return picture


class _Network:
    def __init__(self, outline: Outline, target: Any, max_neurons: int) -> None:
        self.lang = lang = outline.lang
        self.layers = _checked(outline.layers)
        self.graph, self.blames = outline.graph, outline.blames
        inputs = np.ravel(self.layers[0].o.saved[1])
        self.widths = [inputs.size, *(layer.o.value.size for layer in self.layers)]
        self.slots = [_slots(width, max_neurons) for width in self.widths]
        self.top = max(map(len, self.slots)) * _ROW_GAP / 2 + 22
        self.picture = Picture(
            graph_attr={"layout": "neato", "inputscale": "72", "outputorder": "edgesfirst"},
            node_attr={"shape": "plain"},
            edge_attr={"dir": "none", "tailport": "e", "headport": "w"},
        )
        self._add_column(0, _INPUT(lang), " ", lambda i: _input_facts(i, inputs[i]))
        for layer in self.layers:
            title = layer.title(lang)
            self._add_column(layer.number, title, layer.description(), self._facts_of(layer))
        self._add_targets(np.ravel(plain(as_operand(target))))
        self._add_edges([edge for layer in self.layers for edge in self._edges_into(layer)])
        caption = label(
            line(" ", size=6),
            line(equation(name("C"), number(np.sum(outline.root.value))), size=17),
            line(_LEGEND(lang), palette.MUTED),
        )
        self.picture.attr(label=caption, pad="0.15")

    def _centre(self, column: int, neuron: int | None) -> tuple[float, float]:
        slots = self.slots[column]
        return column * _COLUMN_GAP, ((len(slots) - 1) / 2 - slots.index(neuron)) * _ROW_GAP

    def _put(self, identifier: str, text: str, x: float, y: float, **looks: str) -> None:
        self.picture.node(identifier, text, pos=f"{x:.1f},{y:.1f}!", **looks)

    def _facts_of(self, layer: Layer) -> Callable[[int], list[str]]:
        o, y = np.ravel(layer.o.value), np.ravel(layer.y.value)
        delta = np.ravel(self.blames[layer.o])
        return lambda i: [_fact("o", o[i]), _fact("y", y[i]), _fact("δ", delta[i], palette.BLAME)]

    def _add_column(
        self, column: int, title: str, subtitle: Text, facts: Callable[[int], list[str]]
    ) -> None:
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
            else:
                self._put(f"n{column}_{neuron}", label(*facts(neuron), padding=1), x, y, **looks)

    def _add_targets(self, targets: Any) -> None:
        """One beside each output, or else the index of the right class under the heading."""
        last = len(self.layers)
        x = last * _COLUMN_GAP + _DIAMETER + 25
        one_each = targets.size == self.widths[last]
        below = " " if one_each else ", ".join(map(number, targets[:3]))
        heading = label(line(_TARGET(self.lang), size=15, bold=True), line(below, size=12))
        self._put("targets", heading, x + 20 * (not one_each), self.top)
        for neuron in self.slots[last] if one_each else ():
            if neuron is not None:
                text = label(_fact(f"e{neuron + 1}", targets[neuron]))
                looks = {"shape": "box", "style": "dashed", "color": palette.MUTED}
                self._put(f"target{neuron}", text, x, self._centre(last, neuron)[1], **looks)

    def _edges_into(self, layer: Layer) -> Iterator[Edge]:
        o, column = layer.o, layer.number
        delta, weights = self.blames[o], o.saved[2]
        for end in self._neurons(column):
            # What this neuron alone passes back is the layer's rule, run on its δ alone.
            alone = np.where(np.arange(delta.size).reshape(delta.shape) == end, delta, 0)
            shares = (s for node, s in self.graph.shares(o, alone) if node is o.inputs[0])
            back = np.ravel(next(shares, np.zeros(weights.shape[1])))
            for start in self._neurons(column - 1):
                yield Edge(column, start, end, weights[end, start], back[start])

    def _neurons(self, column: int) -> list[int]:
        return [neuron for neuron in self.slots[column] if neuron is not None]

    def _add_edges(self, edges: list[Edge]) -> None:
        sizes = np.nan_to_num(np.abs([edge.blame for edge in edges]))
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


def _fact(letter: str, value: float, colour: str = palette.INK) -> str:
    return line(equation(name(letter), number(value)), colour, 12)


def _input_facts(position: int, value: float) -> list[str]:
    return [line(name(f"x{position + 1}")), line(number(value), size=12)]


def _diameter(column: int) -> int:
    return _DIAMETER if column else _INPUT_DIAMETER


def _slots(width: int, room: int) -> list[int | None]:
    """The neurons of a column from top to bottom, with None for those left out."""
    if width <= room:
        return list(range(width))
    return [*range(room // 2), None, *range(width - (room - 1) // 2, width)]


def _checked(layers: list[Layer]) -> list[Layer]:
    if not layers or not all(layer.is_linear for layer in layers):
        raise ValueError(
            "draw_network needs a model whose parameters are all in nn.Linear layers. "
            "tg.draw(loss) draws any graph."
        )
    first = layers[0].o
    if first.value.size != first.value.shape[-1]:
        samples = first.value.size // first.value.shape[-1]
        raise ValueError(f"draw_network shows one sample, but got {samples}. Pass X[0] and y[0].")
    for before, layer in pairwise(layers):
        source = layer.o.inputs[0]
        while source and source is not before.o and len(parents := {*source.inputs} - {None}) == 1:
            source = parents.pop()
        if source is not before.o or before.o.value.size != layer.o.saved[1].size:
            raise ValueError(
                f"draw_network needs each layer to feed only on the one before, but layer "
                f"{layer.number} does not. tg.draw(loss) draws any graph."
            )
    return layers
