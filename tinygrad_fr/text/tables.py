"""Rows of cells, as columns of text or as an HTML table."""

from collections.abc import Iterable, Sequence
from typing import Any

# These classes keep a notebook from reading $…$ in a name as mathematics.
NO_MATHJAX = "tex2jax_ignore mathjax_ignore"


def in_columns(rows: Sequence[Sequence[str]], justify: Any = str.ljust) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(justify, row, widths)) for row in rows]


def html_row(cells: Iterable[str], attributes: str = "", cell: str = "td") -> str:
    """``cells`` are HTML already. ``cell`` is their tag, with its own attributes if it has some."""
    inside = "".join(f"<{cell}>{content}</{cell[:2]}>" for content in cells)
    return f"<tr {attributes}>{inside}</tr>"
