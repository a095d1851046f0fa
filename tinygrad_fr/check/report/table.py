"""Lays a report out for a terminal and for a notebook."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...console import printable
from ...text.language import listed
from ...text.markup import as_html
from ...text.numbers import number
from ...text.tables import NO_MATHJAX, html_row, in_columns
from .. import wording
from .verdict import Verdict, worst_first

MOST_ROWS = 40
_MOST_PARAGRAPHS = 12
_WIDTH = 96
_TINTS = {"✓": "#2da44e22", "✗": "#cf222e22"}  # See-through, so that dark themes work too.
_CELL = 'style="text-align:left;padding:.2em .7em"'


def as_text(headline: str, verdicts: list[Verdict], notes: list[str], lang: str) -> str:
    rows = [list(map(printable, row)) for row in _rows(verdicts, lang)]  # Before they are measured.
    rows.insert(1, ["─" * max(map(len, column)) for column in zip(*rows)])
    paragraphs = [
        textwrap.fill(label + text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for label, text in _paragraphs(verdicts, notes, lang)
    ]
    table = "\n".join(map(str.rstrip, in_columns(rows)))
    return printable("\n\n".join(filter(None, [headline, table, *paragraphs])))


def as_page(headline: str, verdicts: list[Verdict], notes: list[str], lang: str) -> str:
    lines = [f'<div class="{NO_MATHJAX}" lang="{lang}"><p><b>{as_html(headline)}</b></p><table>']
    for row in _rows(verdicts, lang):
        tint = _TINTS.get(row[-1][0])
        looks = (f'style="background:{tint}"', f"td {_CELL}") if tint else ("", f"th {_CELL}")
        lines.append(html_row(map(as_html, row), *looks))
    lines.append("</table>")
    for label, text in _paragraphs(verdicts, notes, lang):
        lines.append(f"<p><b>{as_html(label)}</b>{as_html(text)}</p>")
    return "\n".join([*lines, "</div>"])


def _rows(verdicts: list[Verdict], lang: str) -> list[tuple[str, ...]]:
    """The headings and then a row for each verdict, with no empty column."""
    shown = verdicts if len(verdicts) <= MOST_ROWS else worst_first(verdicts)[:MOST_ROWS]
    singles = shown if all(np.prod(verdict.shape) == 1 for verdict in shown) else []
    columns = {
        wording.NAME: [verdict.name for verdict in shown],
        wording.SHAPE_HEADING: [str(verdict.shape or "") for verdict in shown],
        wording.YOURS: [_single(verdict.analytic) for verdict in singles],
        wording.AUTOGRAD: [_single(verdict.autograd) for verdict in singles],
        wording.NUMERIC: [_single(verdict.numeric) for verdict in singles],
        wording.ERROR: [_error(verdict.max_rel_error) for verdict in shown],
        wording.VERDICT: [verdict.outcome(lang) for verdict in shown],
    }
    return list(zip(*([heading(lang), *cells] for heading, cells in columns.items() if any(cells))))


def _single(gradient: Any) -> str:
    return number(gradient.item(), 6) if gradient is not None and gradient.size == 1 else ""


def _error(error: float | None) -> str:
    return "" if error is None else f"{error:.1e}" if np.isfinite(error) else "–"


def _paragraphs(verdicts: list[Verdict], notes: list[str], lang: str) -> Iterator[tuple[str, str]]:
    """Each message once, after the names that share it, and then the notes."""
    if len(verdicts) > MOST_ROWS:
        yield "", f"… (+{len(verdicts) - MOST_ROWS})"
    names = defaultdict(list)
    for verdict in worst_first(v for v in verdicts if v.message):
        names[verdict.message].append(verdict.name)
    for message in list(names)[:_MOST_PARAGRAPHS]:
        yield listed(names[message]) + wording.COLON(lang), message
    if len(names) > _MOST_PARAGRAPHS:
        yield "", f"… (+{len(names) - _MOST_PARAGRAPHS})"
    yield from ((wording.NOTE(lang) + wording.COLON(lang), note) for note in notes)
