"""Matrix products: which method suits given shapes, and the source of each.

All of them compute ``out = left @ right`` where the rows of ``out`` are contiguous.

- ``"blas"`` calls SciPy's BLAS, whose packing and threads only pay on large products.
- ``"rows"`` adds multiples of the rows of ``right`` to a few rows of ``out`` at a time.
- ``"dots"`` takes eight dot products at a time.
- ``"sum"`` leaves a thin product to the general loops.
"""

from __future__ import annotations

import hashlib
from collections.abc import Container
from itertools import product
from typing import Any

import numpy as np

from ..program import indent
from .statements import VECTOR, Product, Region, View, padded
from .workspace import Workspace, row_length

_BLAS_WORK = 1_000_000
_BLAS_SIDE = 40
_STRETCH = 256
_ROWS = 4
_DEPTH = 8  # LLVM must unroll the loop over these terms before it can vectorise the one around.


def is_for_blas(rows: int, depth: int, columns: int) -> bool:
    return rows * depth * columns >= _BLAS_WORK and min(rows, depth, columns) >= _BLAS_SIDE


def best_method(out: View, left: View, right: View, constants: Container[Region]) -> str:
    (rows, depth), columns = left.shape, right.shape[1]
    if min(rows, depth, columns) < _ROWS:
        return "sum"
    if is_for_blas(rows, depth, columns):
        return "blas"
    lanes = _lanes(out)

    def rounds(length: int) -> int:
        return length // lanes + length % lanes

    def copying(view: View, inner: int) -> int:
        ready = view.strides[inner] == 1 or view.region in constants
        return 0 if ready else view.shape[0] * view.shape[1]

    # Rough counts of processor cycles.
    _, strips, width = _tile(out)
    by_rows = 0.8 * rows * depth * strips * rounds(width) + copying(right, 1)
    by_dots = rows * columns * (rounds(depth) / 2 + 3) + copying(left, 1) + copying(right, 0)
    return "rows" if by_rows < by_dots else "dots"


def _lanes(view: View) -> int:
    return 32 // view.region.dtype.itemsize


def suits_blas(view: View) -> bool:
    (rows, columns), (down, across) = view.shape, view.strides
    return (across == 1 and down >= columns) or (down == 1 and across >= rows)


def print_product(task: Product, workspace: Workspace, routines: dict[str, str]) -> list[str]:
    """The calls that compute ``task``. The source of what they call is added to ``routines``."""
    method, out, left, right = task
    if method == "blas":
        return [_blas(task, workspace)]
    length = out.shape[1] if method == "rows" else left.shape[1]
    if length <= 2 * _STRETCH:
        return [_call(task, routines)]

    # A long batch is taken a stretch at a time, so that what is read again is still in the cache.
    def part(size: int, start: str, adding: bool) -> str:
        if method == "rows":
            views = _narrowed(out, 1, size), left, _narrowed(right, 1, size)
            return _call(Product(method, *views), routines, (start, "", start))
        views = out, _narrowed(left, 1, size), _narrowed(right, 0, size)
        return _call(Product(method, *views), routines, ("", start, start), adding)

    whole = length - length % _STRETCH
    lines = [part(_STRETCH, "", False), f"for start in range({_STRETCH}, {whole}, {_STRETCH}):"]
    lines.append(f"    {part(_STRETCH, 'start', True)}")
    return lines + [part(length - whole, str(whole), True)] * (whole < length)


def _narrowed(view: View, axis: int, length: int) -> View:
    return view._replace(shape=(view.shape[0], length) if axis else (length, view.shape[1]))


def _call(
    task: Product, routines: dict[str, str], starts: Any = ("", "", ""), adding: bool = False
) -> str:
    """Each product is a routine of its own, shared by all those of its shapes, in any model."""
    pointer = f"types.CPointer(types.{task.written.region.dtype})"
    source = "\n".join(
        [
            f"zero = np.{task.written.region.dtype}(0)",
            f"signature = types.void({pointer}, {pointer}, {pointer})",
            "def run(out, left, right):",
            *indent(_rows(*task[1:]) if task.method == "rows" else _dots(*task[1:], adding)),
        ]
    )
    name = f"product_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    routines[name] = source
    size = task.written.region.dtype.itemsize
    addresses = [
        _address(v.region) + f" + {size} * {s}" * bool(s) for v, s in zip(task[1:], starts)
    ]
    return f"{name}({', '.join(addresses)})"


def _address(region: Region, extra: int = 0) -> str:
    size = region.dtype.itemsize
    moving = f" + {size * region.per_step} * step" if region.per_step else ""
    return f"address_{region.pointer} + {size * (region.offset + extra)}{moving}"


def _blocks(name: str, length: int, size: int, body: list[str]) -> list[str]:
    """A loop over blocks. The last one overlaps the one before, and redoes some of its work."""
    start = f"{name}_" if length % size == 0 else f"min({name}_, {length - size})"
    return [f"for {name}_ in range(0, {length}, {size}):", *indent([f"{name} = {start}", *body])]


def _tile(out: View) -> tuple[int, int, int]:
    """How many rows to fill at once, in how many strips side by side, and the width of a strip.

    Eight sums at a time keep the processor busy, and a strip must be two vectors wide or more.
    """
    lanes, columns = _lanes(out), out.shape[1]
    room = row_length(columns) if out.region.padded else columns
    for rows, strips in ((2, 4), (4, 2)):
        width = -(-columns // (lanes * strips)) * lanes
        if width >= 2 * VECTOR and width * strips <= room:
            return rows, strips, width
    return _ROWS, 1, min(padded(columns), room)


def _rows(out: View, left: View, right: View) -> list[str]:
    rows, depth = left.shape
    height, strips, width = _tile(out)
    cells = {
        (i, j): f"out[o + {i * out.strides[0] + j * width}]"
        for i, j in product(range(height), range(strips))
    }

    def add_terms(start: str, terms: int, fresh: bool) -> list[str]:
        return [
            f"for c in range({width}):",
            f"    o = r * {out.strides[0]} + c",
            *(f"    s{i}{j} = {'zero' if fresh else cell}" for (i, j), cell in cells.items()),
            f"    for k in range({start}, {start} + {terms}):",
            f"        a = r * {left.strides[0]} + k * {left.strides[1]}",
            f"        b = k * {right.strides[0]} + c",
            *(f"        x{i} = left[a + {i * left.strides[0]}]" for i in range(height)),
            *(f"        y{j} = right[b + {j * width}]" for j in range(strips)),
            *(f"        s{i}{j} += x{i} * y{j}" for i, j in cells),
            *(f"    {cell} = s{i}{j}" for (i, j), cell in cells.items()),
        ]

    first = depth % _DEPTH or _DEPTH
    body = add_terms("0", first, fresh=True)
    if first < depth:
        more = add_terms("done", _DEPTH, fresh=False)
        body += [f"for done in range({first}, {depth}, {_DEPTH}):", *indent(more)]
    return _blocks("r", rows, height, body)


def _dots(out: View, left: View, right: View, adding: bool) -> list[str]:
    (rows, depth), columns = left.shape, right.shape[1]
    pairs = list(product(range(_ROWS), range(2)))
    body = [
        " = ".join([*(f"s{i}{j}" for i, j in pairs), "zero"]),
        f"for k in range({depth}):",
        f"    a, b = r * {left.strides[0]} + k, c * {right.strides[1]} + k",
        *(f"    x{i} = left[a + {i * left.strides[0]}]" for i in range(_ROWS)),
        *(f"    y{j} = right[b + {j * right.strides[1]}]" for j in range(2)),
        *(f"    s{i}{j} = accumulate(s{i}{j}, x{i} * y{j})" for i, j in pairs),
        f"o = r * {out.strides[0]} + c",
    ]
    for i, j in pairs:
        # Where blocks overlap, a sum may be written twice but must only be added once.
        added = f"+= select((r + {i} >= r_) & (c + {j} >= c_), s{i}{j}, zero)"
        body.append(f"out[o + {i * out.strides[0] + j}] {added if adding else f'= s{i}{j}'}")
    return _blocks("r", rows, _ROWS, _blocks("c", columns, 2, body))


def _blas(task: Product, workspace: Workspace) -> str:
    """BLAS takes everything by address. It is column-major, so we ask for outᵀ = rightᵀ leftᵀ."""
    _, out, left, right = task
    dtype = out.region.dtype

    def layout(view: View) -> tuple[int, int]:
        down, across = view.strides
        return (ord("N"), down) if across == 1 else (ord("T"), across)

    (flag_a, stride_a), (flag_b, stride_b) = layout(right), layout(left)
    numbers = [*out.shape[::-1], left.shape[1], stride_a, stride_b, out.strides[0]]
    flags, sizes, scales = (
        workspace.constant(array).region
        for array in (
            np.array([flag_a, flag_b], np.uint8),
            np.array(numbers, np.int32),
            np.array([1, 0], dtype),
        )
    )
    arguments: list[Any] = [
        *((flags, 0), (flags, 1), (sizes, 0), (sizes, 1), (sizes, 2), (scales, 0)),
        *((right.region, 0), (sizes, 3), (left.region, 0), (sizes, 4)),
        *((scales, 1), (out.region, 0), (sizes, 5)),
    ]
    return f"gemm_{dtype}({', '.join(_address(*argument) for argument in arguments)})"
