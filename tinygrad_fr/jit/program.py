"""A flat program: primitives on arrays of known shape, between named places in memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Shape = tuple[int, ...]
Kernel = Callable[[int, int], None]  # Takes the steps from ``first`` up to ``end``.

VIEWS = frozenset({"reshape", "transpose", "broadcast_to"})
REDUCTIONS: dict[str, Any] = {
    "sum": np.add,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}
SOURCES = frozenset({"input", "constant"})
# Any other primitive is elementwise: a ufunc under its NumPy name, "where" or "astype".
NOT_ELEMENTWISE = frozenset({*VIEWS, *REDUCTIONS, *SOURCES, "matmul", "take", "scatter"})

OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "power": "**",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
    "bitwise_and": "&",
    "bitwise_or": "|",
}


class Slot(NamedTuple):
    """Where an input or an output lives: a stretch of one of the run's flat buffers."""

    buffer: str
    offset: int = 0
    streamed: bool = False  # If so, each step has a stretch of its own, after the one before.


@dataclass(eq=False)
class Instruction:
    op: str
    inputs: tuple[Instruction, ...]
    shape: Shape
    dtype: np.dtype[Any]
    # An input's Slot, a constant's array, or the axes of a reduction or of a transposition.
    detail: Any = None
    weak: bool = False  # A Python number, which takes on the dtype of the array it meets.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def elementwise(self) -> bool:
        return self.op not in NOT_ELEMENTWISE


@dataclass
class Program:
    """The outputs, and the instructions they need in an order that can be run."""

    outputs: dict[Slot, Instruction]
    instructions: list[Instruction]
    batch_size: int  # How many samples it works on; 0 for an update.

    def listing(self) -> list[Any]:
        """Everything about the program, in a form that can be compared."""
        number = {instruction: position for position, instruction in enumerate(self.instructions)}
        return [
            (
                x.op,
                x.shape,
                x.dtype,
                [number[source] for source in x.inputs],
                x.detail.tobytes() if x.op == "constant" else x.detail,
            )
            for x in self.instructions
        ] + [(slot, number[output]) for slot, output in self.outputs.items()]


class Step(NamedTuple):
    """The programs of one training step."""

    gradient: Program | None = None
    last_gradient: Program | None = None  # For the short batch that ends an epoch.
    update: Program | None = None
    validation: Program | None = None  # Runs at the end of an epoch.

    def listing(self) -> list[Any]:
        return [program and program.listing() for program in self]


def training_loop(
    gradient: list[str], last_gradient: list[str], update: list[str], validation: list[str]
) -> list[str]:
    """The loop around the lines of a Step's programs, which is the same for every emitter."""
    if last_gradient:
        gradient = ["if ends_epoch[step]:", *indent(last_gradient), "else:", *indent(gradient)]
    if validation:
        validation = ["if ends_epoch[step]:", *indent(validation)]
    return ["for step in range(first, end):", *indent([*gradient, *update, *validation])]


def indent(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
