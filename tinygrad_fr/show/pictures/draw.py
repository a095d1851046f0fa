"""``tg.draw``: the graph as a picture, with the local derivative on every arrow."""

import os
from typing import Any

from ..outline.outline import Outline
from ..sheets.sheet import table_of
from .diagram import Diagram
from .picture import Picture


def draw(
    root: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    wrt: Any = None,
    lang: str | None = None,
    every_op: bool = False,
    max_boxes: int = 60,
) -> Picture:
    """Draw how ``root`` was computed, and how its blame goes back. No ``.grad`` changes.

    Args:
        path: where to write the picture; the suffix chooses SVG, PNG, PDF or DOT.
        wrt: a node, or its name. The paths from it to ``root`` stand out, above their product.
        every_op: give each op a box, instead of folding unnamed ones into the node they feed.
        max_boxes: a graph that needs more is summarised.

    Returns:
        A ``graphviz.Digraph``, which a notebook displays.

    >>> w = tg.Value(0.5, name="w")
    >>> picture = tg.draw((3 * w).sigmoid().named("a"), "neuron.dot", wrt=w)
    >>> "0.4474" in picture.source
    True
    """
    outline = Outline(root, wrt, lang, every_op, max_boxes)
    return finished(Diagram(outline).picture, outline, path)


def finished(picture: Picture, outline: Outline, path: str | os.PathLike[str] | None) -> Picture:
    picture.table = table_of(outline)
    if path is not None:
        picture.write(path)
    return picture
