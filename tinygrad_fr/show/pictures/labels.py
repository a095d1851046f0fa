"""Graphviz labels: lines of text stacked in a table."""

from itertools import accumulate, groupby, pairwise

from ...text.markup import Matrix, Text, as_dot, pieces, plain
from ...text.palette import INK

_TABLE = '<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="{padding}"{more}>{rows}</TABLE>'
# Graphviz stretches every column of a table alike. Many empty ones keep a matrix tight.
_SLACK = '<TD COLSPAN="16"></TD>'


def line(text: Text, colour: str = INK, size: float = 13, bold: bool = False) -> str:
    """One row of a label. A cell holds text or a table but not both, so matrices get their own."""
    cells = []
    for is_matrix, run in groupby(pieces(text), lambda piece: isinstance(piece, Matrix)):
        content = as_dot(list(run))
        if bold and not is_matrix:
            content = f"<B>{content}</B>"
        cells.append(f'<TD><FONT COLOR="{colour}" POINT-SIZE="{size}">{content}</FONT></TD>')
    if any(isinstance(piece, Matrix) for piece in pieces(text)):
        row = _TABLE.format(padding=0, more="", rows=f"<TR>{_SLACK}{''.join(cells)}{_SLACK}</TR>")
        cells = [f"<TD>{row}</TD>"]
    return f"<TR>{cells[0]}</TR>"


def wrapped(text: Text, width: int) -> list[Text]:
    """A long formula on several lines, broken before its outermost + and − signs."""
    parts = list(pieces(text))
    depths = accumulate(p.count("(") - p.count(")") if isinstance(p, str) else 0 for p in parts)
    signs = {n: depth for n, depth in enumerate(depths) if parts[n] in (" + ", " − ")}
    cuts = [n for n, depth in signs.items() if depth == min(signs.values())]
    lines: list[Text] = []
    for start, end in pairwise([0, *cuts, len(parts)]):
        if lines and len(plain([lines[-1], parts[start:end]])) <= width:
            lines[-1] = [lines[-1], parts[start:end]]
        else:
            lines.append(parts[start:end])
    return lines


def label(*lines: str, padding: int = 2, margin: int = 0, background: str | None = None) -> str:
    more = f' BGCOLOR="{background}"' if background else ""
    table = _TABLE.format(padding=padding, more=more, rows="".join(lines))
    if margin:
        table = _TABLE.format(padding=margin, more="", rows=f"<TR><TD>{table}</TD></TR>")
    return f"<{table}>"
