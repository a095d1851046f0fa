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


def _in_ascii(char: str) -> str:
    unaccented = unicodedata.normalize("NFKD", char).encode("ascii", "ignore").decode()
    return _SPELLED.get(char) or unaccented or "?"
