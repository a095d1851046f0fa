"""The records that pictures and explanations are both made from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ...core.node import Node
from ...reading.layers import Layer
from ...text.markup import Text


@dataclass(eq=False)
class Box:
    node: Node
    name: str
    role: Literal["input", "parameter", "result", "loss"]
    value: Any
    blame: Any  # None where no blame arrives.
    state_name: str | None  # A parameter's key in state_dict().
    layer: Layer | None
    letter: str | None  # Its part in that layer: x, W, B, o or y.
    saturated: bool  # Its blame overflows, because it is a prediction that rounded to 0 or 1.
    on_path: bool  # It lies between wrt and the root.
    formula: Text | None = None
    delta: str | None = None  # What the rules on its arrows call its blame, if they do.
    nodes: list[Node] = field(default_factory=list)  # The nodes folded into it.
    arrows: list[Arrow] = field(default_factory=list)  # To its inputs.
    received: list[Arrow] = field(default_factory=list)  # The arrows that bring it blame.
    from_hidden: bool = False  # It was computed from what a summary leaves out.
    to_hidden: bool = False  # What a summary leaves out uses it.

    @property
    def adds_shares(self) -> bool:
        return len(self.received) > 1 or self.to_hidden


@dataclass(eq=False)
class Arrow:
    """Blame goes from ``source`` to its input ``target``."""

    source: Box
    target: Box
    passed: Any = None  # None for an input that takes no blame.
    local: Any = None  # None where the derivative is a matrix rule rather than a factor.
    formula: Text | None = None

    @property
    def on_path(self) -> bool:
        return self.passed is not None and self.source.on_path and self.target.on_path
