"""What an explanation points out: a NaN's origin, saturated units, and vanishing blame."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.node import Node
from ...core.walk import shares
from ...ops.activations import relu, sigmoid
from ...ops.elementwise import tanh
from ...reading.graph import first_non_finite
from ...text.language import Phrase
from ...text.markup import plain
from ...text.numbers import count, number, quantity, typical_size
from ..outline import Outline

_FLAT = 0.01  # A unit whose slope is below this passes on almost nothing.
_VANISHED_ACROSS_LAYERS = 1e-3
_VANISHED = 1e-6
_MOST_OF_A_KIND = 4

_BAD_LEAF = Phrase(
    "{place} already holds {bad} before any operation.",
    "{place} contient déjà {bad} avant toute opération.",
)
_BAD_VALUE = Phrase(
    "{bad} first appears in {op}{place}, applied to {inputs}.",
    "{bad} apparaît d’abord dans {op}{place}, appliqué à {inputs}.",
)
_BAD_BLAME = Phrase(
    "The values are finite, but {bad} first appears in the derivative of {op}{place}, at {inputs}.",
    "Les valeurs sont finies, mais {bad} apparaît d’abord dans la dérivée de {op}{place}, "
    "en {inputs}.",
)
_INSIDE = Phrase(" (in {box})", " (dans {box})")
_AN_INPUT = Phrase("An input", "Une entrée")
_AND = Phrase(" and ", " et ")
_SATURATED = Phrase(
    "{op}{place} is saturated: its slope is {slope}.",
    "{op}{place} est saturé\xa0: sa pente vaut {slope}.",
)
_SOME_SATURATED = Phrase(
    "{op}{place} is saturated for {n} of its {total} values: the slope there is below {flat}.",
    "{op}{place} est saturé pour {n} de ses {total} valeurs\xa0: sa pente y est sous {flat}.",
)
_BLOCKS = Phrase(
    " Almost no blame gets through such a slope.",
    " Une telle pente ne laisse presque rien remonter.",
)
_STILL_EXACT = Phrase(
    " The log loss makes up for it: the product of the two derivatives is computed exactly.",
    " Le coût logarithmique compense\xa0: le produit des deux dérivées est calculé exactement.",
)
_SWITCHED_OFF = Phrase(
    "{op}{place} is off everywhere: no input is positive, so its slope is 0.",
    "{op}{place} est éteint partout\xa0: aucune entrée n’est positive, donc sa pente est nulle.",
)
_VANISHING = Phrase(
    "The blame vanishes on its way back: its typical size is {near} at {start}, "
    "but only {far} at {end}.",
    "La responsabilité s’évanouit en remontant\xa0: sa taille typique est de {near} en {start}, "
    "mais seulement de {far} en {end}.",
)


def findings(outline: Outline) -> list[str]:
    with np.errstate(all="ignore"):
        flat_units = list(_flat_units(outline))[:_MOST_OF_A_KIND]
        return [*(_bad_value(outline) or _bad_blame(outline)), *flat_units, *_vanishing(outline)]


def _bad_value(outline: Outline) -> list[str]:
    node = first_non_finite(outline.nodes, outline.values)
    if node is None:
        return []
    if node.depth:
        return [_accuse(_BAD_VALUE, outline, node, outline.values[node])]
    bad, _ = _first_bad(outline.values[node])
    return [_BAD_LEAF(outline.lang, place=_name(outline, node) or _AN_INPUT(outline.lang), bad=bad)]


def _bad_blame(outline: Outline) -> list[str]:
    """Follow a broken gradient back up to the op that received finite blame."""
    blames = outline.blames
    broken = {n for n in blames if not n.depth and not np.isfinite(blames[n]).all()}
    for node in outline.nodes if broken else ():
        spoilt = [parent for parent in node.inputs if parent in broken]
        if not spoilt or node not in blames:
            continue
        if node in outline.bypassed or not np.isfinite(blames[node]).all():
            broken.add(node)
        elif node.op and node.op.kind != "move":
            for _, share in outline.graph.shares(node, blames[node], spoilt):
                if not np.isfinite(share).all():
                    return [_accuse(_BAD_BLAME, outline, node, share)]
    return []


def _accuse(phrase: Phrase, outline: Outline, node: Node, result: Any) -> str:
    """Name the op, and the inputs it had at the first element that went wrong."""
    assert node.op is not None
    bad, position = _first_bad(result)
    inputs = []
    for parent, value in list(zip(node.inputs, node.saved[1:]))[:3]:
        label = _name(outline, parent)
        if np.ndim(value) and np.shape(value) == np.shape(result):
            label, value = label and f"{label}{list(position)}", value[position]
        shown = plain(quantity(value, outline.lang)).replace("\n", " ")
        inputs.append(f"{label} = {shown}" if label else shown)
    lang = outline.lang
    place = _place(outline, node)
    return phrase(lang, bad=bad, op=node.op.name, place=place, inputs=_AND(lang).join(inputs))


def _first_bad(value: Any) -> tuple[str, tuple[int, ...]]:
    position = tuple(np.argwhere(~np.isfinite(value))[0].tolist())
    return number(np.asarray(value)[position]), position


def _name(outline: Outline, node: Node | None) -> str | None:
    if node is None:
        return None
    return outline.box_of[node].name if node in outline.box_of else node.name


def _place(outline: Outline, node: Node) -> str:
    around = next((box.name for box in outline.boxes if node in box.nodes), node.name)
    return _INSIDE(outline.lang, box=around) if around else ""


def _flat_units(outline: Outline) -> Iterator[str]:
    lang = outline.lang
    for node in (node for box in outline.boxes for node in box.nodes):
        if node.op not in (sigmoid, tanh, relu) or node not in outline.blames:
            continue
        ((_, slopes),) = shares(node, np.ones_like(node.saved[0]))
        flat, total = int(np.sum(slopes < _FLAT)), np.size(slopes)
        # It is normal for some of a layer's rectifiers to be off.
        if not flat or (node.op is relu and flat < total):
            continue
        phrase = _SWITCHED_OFF if node.op is relu else _SATURATED if total == 1 else _SOME_SATURATED
        yield phrase(
            lang,
            op=node.op.name,
            place=_place(outline, node),
            slope=number(np.min(slopes)),
            n=count(flat, lang),
            total=count(total, lang),
            flat=_FLAT,
        ) + (_STILL_EXACT if node in outline.bypassed else _BLOCKS)(lang)


def _vanishing(outline: Outline) -> list[str]:
    """Compare the first layer with the last, or else the weakest leaf with the root."""
    blames = outline.blames
    layers = [layer for layer in outline.layers if layer.o in blames]
    if len(layers) > 1:
        ends = [
            (layer.title(outline.lang).lower(), blames[layer.o])
            for layer in (layers[-1], layers[0])
        ]
        ratio = _VANISHED_ACROSS_LAYERS
    else:
        # A gradient of exactly 0 has not faded, unless the graph is deep enough to underflow.
        is_deep = outline.root.node.depth > 100
        leaves = [b for b in outline.boxes if b.role == "parameter" and b.blame is not None]
        leaves = [box for box in leaves if is_deep or np.any(box.blame)]
        if not leaves:
            return []
        weakest = min(leaves, key=lambda box: typical_size(box.blame))
        ends, ratio = [(box.name, box.blame) for box in (outline.root, weakest)], _VANISHED
    (start, near), (end, far) = ((label, typical_size(blame)) for label, blame in ends)
    if not far < ratio * near:
        return []
    return [_VANISHING(outline.lang, start=start, near=number(near), end=end, far=number(far))]
