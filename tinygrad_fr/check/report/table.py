"""Lays a report out for a terminal and for a notebook."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from ...console import printable
from ...text.language import listed
from ...text.numbers import number
from .. import wording

if TYPE_CHECKING:
    from .report import Report, Verdict

_WIDTH = 96
_MOST_ROWS = 40
_MOST_PARAGRAPHS = 12
_TINTS = {True: "#2da44e22", False: "#cf222e22"}  # See-through, so that dark themes work too.


def as_text(report: Report) -> str:
    shown, rows = _table(report)
    rows = [[printable(cell) for cell in row] for row in rows]  # Before widths are measured.
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines.insert(1, "  ".join("─" * width for width in widths))
    if len(shown) < len(report):
        lines.append(f"… (+{len(report) - len(shown)})")
    paragraphs = [
        textwrap.fill(label + text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for label, text in _paragraphs(report)
    ]
    return "\n\n".join(filter(None, [_headline(report), "\n".join(lines), *paragraphs]))


def as_html(report: Report) -> str:
    shown, rows = _table(report)
    lines = [f"<p><b>{escape(_headline(report))}</b></p>", "<table>"]
    lines.append(f"<thead><tr>{_cells('th', rows[0] if rows else [])}</tr></thead><tbody>")
    for verdict, row in zip(shown, rows[1:]):
        lines.append(f'<tr style="background:{_TINTS[verdict.ok]}">{_cells("td", row)}</tr>')
    lines.append("</tbody></table>")
    if len(shown) < len(report):
        lines.append(f"<p>… (+{len(report) - len(shown)})</p>")
    lines += [f"<p><b>{escape(label)}</b>{escape(text)}</p>" for label, text in _paragraphs(report)]
    # These classes keep a notebook from reading $…$ in a name as mathematics.
    opening = f'<div class="tex2jax_ignore mathjax_ignore" lang="{report.lang}">'
    return "\n".join([opening, *lines, "</div>"])


def _cells(tag: str, texts: list[str]) -> str:
    style = "text-align:left;padding:.2em .7em"
    return "".join(f'<{tag} style="{style}">{escape(text)}</{tag}>' for text in texts)


def _headline(report: Report) -> str:
    count, wrong = len(report), sum(not verdict.ok for verdict in report)
    if not count:
        phrase = wording.NOTHING_CHECKED
    elif count == 1:
        phrase = wording.THE_ONE_WRONG if wrong else wording.THE_ONE_RIGHT
    else:
        phrase = (wording.ALL_RIGHT, wording.ONE_WRONG, wording.SOME_WRONG)[min(wrong, 2)]
    headline = phrase(report.lang, count=count, wrong=wrong, name=report.first_wrong)
    if report.unchecked:
        headline += " " + wording.UNCHECKED(report.lang, names=listed(report.unchecked, _MOST_ROWS))
    return headline


def _table(report: Report) -> tuple[list[Verdict], list[list[str]]]:
    """The verdicts that get a row, and the cells under their headings, in no empty column."""
    shown, lang = list(report), report.lang
    if len(shown) > _MOST_ROWS:
        shown = sorted(shown, key=lambda verdict: (verdict.ok, verdict.place))[:_MOST_ROWS]
    columns = {
        wording.NAME: [verdict.name for verdict in shown],
        wording.SHAPE_HEADING: [str(verdict.shape or "") for verdict in shown],
        wording.YOURS: [_single(verdict.analytic) for verdict in shown],
        wording.AUTOGRAD: [_single(verdict.autograd) for verdict in shown],
        wording.NUMERIC: [_single(verdict.numeric) for verdict in shown],
        wording.ERROR: [_error(verdict.max_rel_error) for verdict in shown],
        wording.VERDICT: [outcome(verdict, lang) for verdict in shown],
    }
    if any(np.prod(verdict.shape) != 1 for verdict in shown):
        del columns[wording.YOURS], columns[wording.AUTOGRAD], columns[wording.NUMERIC]
    filled = [[heading(lang), *cells] for heading, cells in columns.items() if any(cells)]
    return shown, [list(row) for row in zip(*filled)]


def _single(gradient: Any) -> str:
    return number(gradient.item(), 6) if gradient is not None and gradient.size == 1 else ""


def _error(error: float | None) -> str:
    return "" if error is None else f"{error:.1e}" if np.isfinite(error) else "–"


def outcome(verdict: Verdict, lang: str) -> str:
    causes = " + ".join(wording.CAUSES[cause](lang) for cause in verdict.causes or (None,))
    return f"{'✓' if verdict.ok else '✗'} {causes}"


def _paragraphs(report: Report) -> Iterator[tuple[str, str]]:
    """Each message once, after the names that share it, and then the notes."""
    colon = wording.COLON(report.lang)
    names = defaultdict(list)
    for verdict in sorted(report, key=lambda verdict: (verdict.ok, verdict.place)):
        if verdict.message:
            names[verdict.message].append(verdict.name)
    for message in list(names)[:_MOST_PARAGRAPHS]:
        yield listed(names[message]) + colon, message
    if len(names) > _MOST_PARAGRAPHS:
        yield "", f"… (+{len(names) - _MOST_PARAGRAPHS})"
    for note in report.notes:
        yield wording.NOTE(report.lang) + colon, note
