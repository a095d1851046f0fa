"""Matrix products: which method suits given shapes, and the source of each.

All of them compute ``out = left @ right`` where the rows of ``out`` are contiguous.

- ``"blas"`` calls SciPy's BLAS, whose packing and threads only pay on large products.
- ``"rows"`` adds multiples of the rows of ``right`` to four rows of ``out`` at a time.
- ``"dots"`` takes eight dot products at a time.
- ``"sum"`` leaves a thin product to the general loops.
"""

from __future__ import annotations

from collections.abc import Container
from itertools import product
from typing import Any

import numpy as np

from ..program import indent
from .statements import Product, Region, View, padded
from .workspace import Workspace

_BLAS_WORK = 1_000_000
_BLAS_SIDE = 40
_ROWS = 4
_DEPTH = 12  # LLVM must unroll the loop over these terms before it can vectorise the one around.


def best_method(out: View, left: View, right: View, constants: Container[Region]) -> str:
    (rows, depth), columns = left.shape, right.shape[1]
    if min(rows, depth, columns) < _ROWS:
        return "sum"
    if rows * depth * columns >= _BLAS_WORK and min(rows, depth, columns) >= _BLAS_SIDE:
        return "blas"
    lanes = 32 // out.region.dtype.itemsize

    def rounds(length: int) -> int:
        return length // lanes + length % lanes

    def copying(view: View, inner: int) -> int:
        ready = view.strides[inner] == 1 or view.region in constants
        return 0 if ready else view.shape[0] * view.shape[1]

    # Rough counts of processor cycles.
    by_rows = 0.7 * rows * depth * rounds(_row_length(out)) + 1.5 * copying(right, 1)
    by_dots = rows * columns * (0.6 * rounds(depth) + 4) + 1.5 * (
        copying(left, 1) + copying(right, 0)
    )
    return "rows" if by_rows < by_dots else "dots"


def _row_length(out: View) -> int:
    return padded(out.shape[1]) if out.region.padded else out.shape[1]


def suits_blas(view: View) -> bool:
    (rows, columns), (down, across) = view.shape, view.strides
    return (across == 1 and down >= columns) or (down == 1 and across >= rows)


def print_product(task: Product, tag: str, workspace: Workspace) -> list[str]:
    if task.method == "blas":
        return _blas(task, workspace)
    return _rows(task, tag) if task.method == "rows" else _dots(task, tag)


def _start(region: Region, extra: int = 0) -> str:
    return f"{region.offset + extra}" + (f" + {region.per_step} * step" if region.per_step else "")


def _element(view: View, index: str, row: int = 0, column: int = 0) -> str:
    extra = row * view.strides[0] + column * view.strides[1]
    return f"{view.region.pointer}[{index} + {_start(view.region, extra)}]"


def _blocks(name: str, length: int, size: int) -> list[str]:
    """A loop over blocks. The last one overlaps the one before, and redoes some of its work."""
    if length % size == 0:
        return [f"for {name} in range(0, {length}, {size}):"]
    return [
        f"for {name}_ in range(0, {length}, {size}):",
        f"    {name} = min({name}_, {length - size})",
    ]


def _rows(task: Product, tag: str) -> list[str]:
    _, out, left, right = task
    rows, depth = left.shape
    count = -(-depth // _DEPTH)
    count = next((n for n in (count, count + 1) if depth % n == 0), count)
    stretch = -(-depth // count)
    first = depth - (depth - 1) // stretch * stretch
    r = f"r{tag}"

    def add_terms(start: str, terms: int, t: str, fresh: bool) -> list[str]:
        sums = [f"s{row}{t}" for row in range(_ROWS)]
        cells = [_element(out, f"o{t}", row) for row in range(_ROWS)]
        return [
            f"for c{t} in range({_row_length(out)}):",
            f"    o{t} = {r} * {out.strides[0]} + c{t}",
            *(
                f"    {s} = {f'zero_{out.region.dtype}' if fresh else cell}"
                for s, cell in zip(sums, cells)
            ),
            f"    for d{t} in range({terms}):",
            f"        k{t} = {start} + d{t}",
            f"        x{t} = {_element(right, f'k{t} * {right.strides[0]} + c{t}')}",
            f"        a{t} = {r} * {left.strides[0]} + k{t} * {left.strides[1]}",
            *(
                f"        {s} += {_element(left, f'a{t}', row)} * x{t}"
                for row, s in enumerate(sums)
            ),
            *(f"    {cell} = {s}" for s, cell in zip(sums, cells)),
        ]

    body = add_terms("0", first, f"{tag}a", fresh=True)
    if first < depth:
        more = add_terms(f"b{tag}", stretch, f"{tag}b", fresh=False)
        body += [f"for b{tag} in range({first}, {depth}, {stretch}):", *indent(more)]
    return [*_blocks(r, rows, _ROWS), *indent(body)]


def _dots(task: Product, tag: str) -> list[str]:
    _, out, left, right = task
    (rows, depth), columns = left.shape, right.shape[1]
    r, c, k = (f"{name}{tag}" for name in "rck")
    sums = {(i, j): f"s{i}{j}{tag}" for i, j in product(range(_ROWS), range(2))}
    body = [
        " = ".join([*sums.values(), f"zero_{out.region.dtype}"]),
        f"for {k} in range({depth}):",
        f"    a{tag} = {r} * {left.strides[0]} + {k}",
        f"    b{tag} = {c} * {right.strides[1]} + {k}",
        *(f"    x{i}{tag} = {_element(left, f'a{tag}', row=i)}" for i in range(_ROWS)),
        *(f"    y{j}{tag} = {_element(right, f'b{tag}', column=j)}" for j in range(2)),
        *(f"    {s} = accumulate({s}, x{i}{tag} * y{j}{tag})" for (i, j), s in sums.items()),
        f"o{tag} = {r} * {out.strides[0]} + {c}",
        *(f"{_element(out, f'o{tag}', i, j)} = {s}" for (i, j), s in sums.items()),
    ]
    return [*_blocks(r, rows, _ROWS), *indent([*_blocks(c, columns, 2), *indent(body)])]


def _blas(task: Product, workspace: Workspace) -> list[str]:
    """BLAS is column-major and takes everything by address, so it is asked for outᵀ = rightᵀ leftᵀ."""
    _, out, left, right = task
    dtype = out.region.dtype

    def address(region: Region, extra: int = 0) -> str:
        return f"address_{region.pointer} + {region.dtype.itemsize} * ({_start(region, extra)})"

    def layout(view: View) -> tuple[int, int]:
        down, across = view.strides
        return (ord("N"), down) if across == 1 else (ord("T"), across)

    (flag_a, stride_a), (flag_b, stride_b) = layout(right), layout(left)
    numbers = [*out.shape[::-1], left.shape[1], stride_a, stride_b, out.strides[0]]
    flags, sizes, scales = (
        workspace.constant(array).region
        for array in (np.uint8([flag_a, flag_b]), np.int32(numbers), np.array([1, 0], dtype))
    )
    arguments: list[Any] = [
        *((flags, 0), (flags, 1), (sizes, 0), (sizes, 1), (sizes, 2), (scales, 0)),
        *((right.region, 0), (sizes, 3), (left.region, 0), (sizes, 4)),
        *((scales, 1), (out.region, 0), (sizes, 5)),
    ]
    return [f"gemm_{dtype}({', '.join(address(*argument) for argument in arguments)})"]
