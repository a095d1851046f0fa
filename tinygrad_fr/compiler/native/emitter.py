"""Assembles the source of a Step's function, and binds its machine code to the buffers."""

from __future__ import annotations

import ctypes
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from ..program import Program, Step, indent, training_loop
from .fusion import fuse
from .machine_code import load
from .planner import Planner
from .printer import NestPrinter
from .products import print_product
from .statements import Product
from .workspace import Workspace


def emit_numba(step: Step, buffers: dict[str, Any]) -> Callable[[int], None]:
    """A function that takes the given number of steps, on ``buffers``."""
    source, arrays = print_step(step, buffers)
    address = load(source)
    function = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * len(arrays))(address)
    pointers = [array.ctypes.data for array in arrays]

    def run(steps: int, _keep_alive: Any = arrays) -> None:
        function(steps, *pointers)

    return run


def print_step(step: Step, buffers: dict[str, Any]) -> tuple[str, list[Any]]:
    """The source, and the arrays whose addresses follow ``steps`` in a call of its ``run``."""
    workspace = Workspace()
    literals: dict[str, Any] = {}
    programs = [
        (step.gradient, step.batch_size),
        (step.last_gradient, step.last_batch_size),
        (step.update, 0),
        (step.validation, step.validation_size),
    ]
    bodies = [
        _print_program(program, size, tag, workspace, literals) if program else []
        for (program, size), tag in zip(programs, "gluv")
    ]
    loop = training_loop(*bodies)
    available = buffers | workspace.buffers()
    words = set(re.findall(r"\w+", "\n".join(loop)))
    pointers = {name: x for name, x in available.items() if name in words}
    addresses = {
        f"address_{name}": x for name, x in available.items() if f"address_{name}" in words
    }
    types = [f"types.CPointer(types.{_numba_name(x.dtype)})" for x in pointers.values()]
    source = [
        *(f"{name} = np.{value.dtype}({_spelled(value)})" for name, value in literals.items()),
        f"signature = types.void({', '.join(['types.int64', *types, *['types.intp'] * len(addresses)])})",
        f"def run({', '.join(['steps', *pointers, *addresses])}):",
        *indent(loop),
    ]
    return "\n".join(source), [*pointers.values(), *addresses.values()]


def _print_program(
    program: Program, batch_size: int, tag: str, workspace: Workspace, literals: dict[str, Any]
) -> list[str]:
    schedule = fuse(Planner(program, batch_size, workspace).statements)
    tasks = [[item] if isinstance(item, Product) else item for item in schedule]
    reads = [{view.region for task in nest for view in task.reads()} for nest in tasks]
    readers = Counter(region for regions in reads for region in regions)
    lines = []
    for number, item in enumerate(schedule):
        if isinstance(item, Product):
            lines += print_product(item, f"_{tag}{number}", workspace)
            continue
        written = {statement.written.region for statement in item}
        needed = {r for r in written if not r.temporary or readers[r] > (r in reads[number])}
        lines += NestPrinter(item, f"_{tag}{number}", needed, literals).lines()
    return lines


def _numba_name(dtype: Any) -> str:
    return "boolean" if dtype.kind == "b" else str(dtype)


def _spelled(value: Any) -> str:
    return f"float({str(value)!r})" if value.dtype.kind == "f" else str(value)
