"""Keeps ``print`` from failing on a console or a pipe that cannot encode ∂ or δ."""

import sys
import unicodedata

_SPELLED = {
    **dict(zip("∂−×·∘′’‘“”«»–—─│═┼‖", 'd-x.o\'\'\'""""---|=+|')),
    "δ": "delta",
    "σ": "sigma",
    "ε": "eps",
    "α": "alpha",
    "θ": "theta",
    "∇": "grad ",
    "Σ": "sum",
    "Π": "prod",
    "√": "sqrt",
    "∞": "inf",
    "½": "1/2",
    "÷": "/",
    "⊙": "*",
    "²": "^2",
    "³": "^3",
    "ᵀ": "^T",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "≈": "~",
    "±": "+/-",
    "→": "->",
    "←": "<-",
    "✓": "ok",
    "✗": "X",
    "•": "*",
    "œ": "oe",
    "⚠": "!",
}


def printable(text: str) -> str:
    """``text``, with whatever standard output cannot encode spelled out in ASCII."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    missing = [char for char in set(text) if not char.encode(encoding, "ignore")]
    return text.translate({ord(char): _in_ascii(char) for char in missing})


class Printable(str):
    """A text that keeps its characters, and only spells them out when it is printed."""

    def __str__(self) -> str:
        return printable(super().__str__())

    def __repr__(self) -> str:
        return printable(super().__repr__())

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)


def _in_ascii(char: str) -> str:
    unaccented = unicodedata.normalize("NFKD", char).encode("ascii", "ignore").decode()
    return _SPELLED.get(char) or unaccented or "?"
