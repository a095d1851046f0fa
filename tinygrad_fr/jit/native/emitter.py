"""Assembles the source of a Step's function, and binds its machine code to the buffers."""

from __future__ import annotations

import ctypes
import re
from collections import Counter
from typing import Any

from ..program import Kernel, Program, Step, indent, training_loop
from .fusion import fuse
from .machine_code import load
from .planner import Planner
from .printer import NestPrinter
from .products import print_product
from .statements import Product
from .workspace import Workspace


def emit_numba(step: Step, buffers: dict[str, Any]) -> Kernel:
    source = Source(step, buffers)
    address = load(source.text, source.routines)
    parameters = [ctypes.c_int64, ctypes.c_int64, *[ctypes.c_void_p] * len(source.arrays)]
    function = ctypes.CFUNCTYPE(None, *parameters)(address)
    pointers = [
        array.ctypes.data_as(ctypes.c_void_p) for array in source.arrays
    ]  # Keeps them alive.
    return lambda first, end: function(first, end, *pointers)


class Source:
    """``text`` defines ``run``, which takes ``first``, ``end`` and then each of ``arrays``."""

    def __init__(self, step: Step, buffers: dict[str, Any]) -> None:
        self.routines: dict[str, str] = {}
        self._workspace = Workspace()
        self._literals: dict[str, Any] = {}
        loop = training_loop(*map(self._print, step, "gluv"))

        available = buffers | self._workspace.buffers()
        words = set(re.findall(r"\w+", "\n".join(loop)))
        pointers = {name: array for name, array in available.items() if name in words}
        addresses = {
            f"address_{n}": array for n, array in available.items() if f"address_{n}" in words
        }
        types = [f"types.CPointer(types.{_numba_name(x.dtype)})" for x in pointers.values()]
        types += ["types.intp"] * len(addresses)
        self.arrays = [*pointers.values(), *addresses.values()]
        self.text = "\n".join(
            [
                *(f"{name} = np.{x.dtype}({_spelled(x)})" for name, x in self._literals.items()),
                f"signature = types.void(types.int64, types.int64, {', '.join(types)})",
                f"def run({', '.join(['first', 'end', *pointers, *addresses])}):",
                *indent(["unknown_zero = (end >> 40) * 64", *loop]),
            ]
        )

    def _print(self, program: Program | None, tag: str) -> list[str]:
        if program is None:
            return []
        schedule = fuse(Planner(program, self._workspace).statements)
        tasks = [[item] if isinstance(item, Product) else item for item in schedule]
        reads = [{view.region for task in nest for view in task.reads()} for nest in tasks]
        readers = Counter(region for regions in reads for region in regions)
        lines = []
        for number, item in enumerate(schedule):
            if isinstance(item, Product):
                lines += print_product(item, self._workspace, self.routines)
                continue
            written = {statement.written.region for statement in item}
            needed = {r for r in written if not r.temporary or readers[r] > (r in reads[number])}
            lines += NestPrinter(item, f"_{tag}{number}", needed, self._literals).lines()
        return lines


def _numba_name(dtype: Any) -> str:
    # Numba cannot follow a pointer to booleans.
    return "uint8" if dtype.kind == "b" else str(dtype)


def _spelled(value: Any) -> str:
    return f"float({str(value)!r})" if value.dtype.kind == "f" else str(value)
