"""NumPy's products. All come down to ``matmul``, most of them by way of ``einsum``."""

import math
import string
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...ops.products import matmul
from ...ops.shapes import axis_tuple
from ..conversion import as_operand, cast
from .registry import implements

# An array, with a label for each axis. Those of an ellipsis are −1, −2... from the right.
Labelled = tuple[Any, list[Any]]


@implements("dot", arrays=0)
def dot(a: Any, b: Any) -> Any:
    left, right = as_operand(a), as_operand(b)
    if not (left.ndim and right.ndim):
        return np.multiply(a, b)
    if right.ndim <= 2 or left.ndim == 1:
        return matmul(left, right)
    return tensordot(left, right, (-1, -2))  # Every row of a meets every matrix of b.


@implements("tensordot", "linalg.tensordot", arrays=2)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    if not np.iterable(axes):
        axes = range(-axes, 0), range(axes)
    ours, theirs = axis_tuple(axes[0], a.ndim), axis_tuple(axes[1], b.ndim)
    if [a.shape[n] for n in ours] != [b.shape[n] for n in theirs]:
        raise ValueError(f"Axes {ours} of shape {a.shape} do not match {theirs} of {b.shape}.")
    left = list(range(a.ndim))
    right = [ours[theirs.index(n)] if n in theirs else a.ndim + n for n in range(b.ndim)]
    kept = [label for label in left + right if label not in ours]
    return _arranged(_contracted((a, left), (b, right), kept), kept)


implements("outer", "linalg.outer", arrays=2)(lambda a, b: a.reshape(-1, 1) @ b.reshape(1, -1))
implements("vdot", arrays=2)(lambda a, b: a.reshape(-1) @ b.reshape(-1))
implements("inner", arrays=2)(lambda a, b: tensordot(a, b, (-1, -1) if a.ndim * b.ndim else 0))


@implements("vecdot", "linalg.vecdot", arrays=2)
def vecdot(a: Any, b: Any, *, axis: int = -1) -> Any:
    return einsum("...i,...i", np.moveaxis(a, axis, -1), np.moveaxis(b, axis, -1))


implements("matvec", arrays=2)(lambda a, b: einsum("...ij,...j", a, b))
implements("vecmat", arrays=2)(lambda a, b: einsum("...i,...ij", a, b))
implements("linalg.matmul", arrays=2)(matmul)
implements("linalg.multi_dot", arrays=0)(lambda arrays: reduce(dot, arrays))


@implements("kron", arrays=2)
def kron(a: Any, b: Any) -> Any:
    ndim = max(a.ndim, b.ndim)
    ours, theirs = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    a = a.reshape([n for length in ours for n in (length, 1)])
    b = b.reshape([n for length in theirs for n in (1, length)])
    return (a * b).reshape([m * n for m, n in zip(ours, theirs)])


@implements("cross", "linalg.cross", arrays=2)
def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = np.moveaxis(a, axisa, -1), np.moveaxis(b, axisb, -1)
    if not {a.shape[-1], b.shape[-1]} <= {2, 3}:
        raise ValueError(f"A cross product needs vectors of 2 or 3, not {a.shape} and {b.shape}.")
    if a.shape[-1] == b.shape[-1] == 2:
        return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    a, b = (x if x.shape[-1] == 3 else np.insert(x, 2, 0, -1) for x in (a, b))
    after, before = [1, 2, 0], [2, 0, 1]
    return np.moveaxis(a[..., after] * b[..., before] - a[..., before] * b[..., after], -1, axisc)


@implements("einsum", arrays=0)
def einsum(*operands: Any, optimize: Any = False, dtype: Any = None, casting: Any = "safe") -> Any:
    """The operands are multiplied two at a time, in the order that NumPy finds cheapest."""
    subscripts, *arrays = operands if isinstance(operands[0], str) else _as_subscripts(operands)
    arrays = cast(arrays, dtype, casting)
    terms, result = _parsed(subscripts, arrays)
    path: Any = [(0, 1)] * (len(terms) - 1)
    if len(terms) > 2:
        blanks = [np.broadcast_to(0.0, x.shape) for x in arrays]
        path = np.einsum_path(subscripts, *blanks, optimize=optimize or "greedy")[0][1:]
    for step in path:
        first, *others = [terms.pop(n) for n in sorted(step, reverse=True)][::-1]
        while others:
            needed = [*result, *(label for _, labels in terms + others[1:] for label in labels)]
            first = _contracted(first, others.pop(0), needed)
        terms.append(first)
    return _arranged(_summed(terms[0], result), result)


def _as_subscripts(operands: Sequence[Any]) -> list[Any]:
    """``einsum(a, [0, 1], b, [1], [0])`` as ``einsum("AB,B->A", a, b)``."""
    letters = string.ascii_uppercase + string.ascii_lowercase
    pairs = len(operands) // 2
    lists = [*operands[1::2], *operands[2 * pairs :]]
    words = ["".join("..." if n is ... else letters[n] for n in each) for each in lists]
    return ["->".join([",".join(words[:pairs]), *words[pairs:]]), *operands[: 2 * pairs : 2]]


def _parsed(subscripts: str, arrays: Sequence[Any]) -> tuple[list[Labelled], list[Any]]:
    # NumPy checks the subscripts, on arrays that cost nothing.
    np.einsum(subscripts, *(np.empty((1,) * x.ndim) for x in arrays))
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = [(x, _labels(word, x.ndim)) for x, word in zip(arrays, inputs.split(","))]
    uses = Counter(label for _, labels in terms for label in labels)
    if not arrow:
        output = "..." + "".join(sorted(x for x in uses if isinstance(x, str) and uses[x] == 1))
    unnamed = sum(isinstance(label, int) for label in uses)
    return list(map(_on_diagonals, terms)), _labels(output, len(output.replace(".", "")) + unnamed)


def _labels(word: str, ndim: int) -> list[Any]:
    before, _, after = word.partition("...")
    return [*before, *range(len(before + after) - ndim, 0), *after]


def _on_diagonals(term: Labelled) -> Labelled:
    x, labels = term
    for label, count in Counter(labels).items():
        for _ in range(count - 1):
            first = labels.index(label)
            second = labels.index(label, first + 1)
            if x.shape[first] != x.shape[second]:
                raise ValueError(f"The label {label!r} is on axes of two lengths in {x.shape}.")
            x = np.diagonal(x, 0, first, second)
            labels = [*labels[:first], *labels[first + 1 : second], *labels[second + 1 :], label]
    return x, labels


def _summed(term: Labelled, needed: Sequence[Any]) -> Labelled:
    x, labels = term
    axes = tuple(n for n, label in enumerate(labels) if label not in needed)
    return x.sum(axes) if axes else x, [label for label in labels if label in needed]


def _arranged(term: Labelled, order: list[Any], shape: tuple[int, ...] | None = None) -> Any:
    x, labels = term
    x = x if labels == order else x.transpose([labels.index(label) for label in order])
    return x if shape in (None, x.shape) else x.reshape(shape)


def _contracted(first: Labelled, second: Labelled, needed: Sequence[Any]) -> Labelled:
    """The product of two terms, summed over the labels that are not ``needed`` any more."""
    ours, theirs = (dict(zip(labels, x.shape)) for x, labels in (first, second))
    for label in ours.keys() & theirs.keys():
        if ours[label] != theirs[label]:
            if 1 not in (ours[label], theirs[label]):
                raise ValueError(f"The label {label!r} is {ours[label]} and {theirs[label]} long.")
            del (ours if ours[label] == 1 else theirs)[label]  # That side is broadcast.
    first = _summed(first, [label for label in ours if label in needed or label in theirs])
    second = _summed(second, [label for label in theirs if label in needed or label in ours])
    shared = [label for label in first[1] if label in second[1]]
    batch = [label for label in shared if label in needed]
    inner = [label for label in shared if label not in needed]
    rows, columns = ([x for x in labels if x not in shared] for _, labels in (first, second))
    lengths = ours | theirs

    def as_matrices(term: Labelled, *groups: list[Any]) -> Any:
        shape = (math.prod(lengths[label] for label in group) for group in groups)
        labels = [*batch, *groups[0], *groups[1]]
        return _arranged(term, labels, (*(lengths[label] for label in batch), *shape))

    a, b = as_matrices(first, rows, inner), as_matrices(second, inner, columns)
    labels = batch + rows + columns
    shape = tuple(lengths[label] for label in labels)
    product = matmul(a, b) if inner else a * b
    return (product if product.shape == shape else product.reshape(shape)[()]), labels
