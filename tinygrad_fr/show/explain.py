"""``tg.explain``: the backward pass, step by step."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..atomic import replacing
from ..console import Printable, printable
from ..text.language import Phrase
from ..text.markup import plain
from .outline.outline import Outline
from .pictures.page import page
from .sheets.findings import findings
from .sheets.latex import sheet_as_latex
from .sheets.sheet import Entry, sheet_as_html, sheet_as_text, sheet_of, with_blanks
from .sheets.steps import Step, rows_of

_INSTRUCTIONS = Phrase(
    "Fill in the blanks, to four significant digits.",
    "Complétez les blancs, avec quatre chiffres significatifs.",
)


def explain(
    root: Any,
    wrt: Any = None,
    *,
    lang: str | None = None,
    every_op: bool = False,
    max_boxes: int = 200,
) -> Explanation:
    """Each step of the backward pass from ``root``. No ``.grad`` changes.

    With ``wrt``, a node or its name, only the paths that lead to it are followed. The other
    arguments are those of ``tg.draw``.

    >>> w = tg.Value(0.5, name="w")
    >>> z = (3 * w).named("z")
    >>> print(tg.explain((z**2).named("L"), wrt=w))  # doctest: +ELLIPSIS
    Backward pass from L = 2.25
      ∂L/∂w = ∂L/∂z × ∂z/∂w = 3 × 3 = 9
    ...
    """
    return Explanation(Outline(root, wrt, lang, every_op, max_boxes))


class Worksheet:
    """A document that prints as text, shows as a table in a notebook, and can be saved."""

    def __init__(self, outline: Outline, sheet: list[Entry], blanks: bool = False) -> None:
        self._outline = outline
        self._sheet = with_blanks(sheet) if blanks else sheet
        self._blanks = blanks

    def to_latex(self, standalone: bool = True) -> str:
        """A document for pdflatex, or without ``standalone`` only its body."""
        return sheet_as_latex(self._sheet, standalone)

    def to_html(self) -> str:
        """One self-contained page that steps through the pass on the picture."""
        return page(self._outline, self._sheet, self._blanks)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page (``.html``), the LaTeX document (``.tex``) or the text (``.txt``)."""
        writers: dict[str, Callable[[], str]] = {
            ".html": self.to_html,
            ".tex": self.to_latex,
            ".txt": lambda: sheet_as_text(self._sheet) + "\n",
        }
        writer = writers.get(Path(path).suffix.lower())
        if writer is None:
            raise ValueError(f"Cannot write {path}: an explanation is one of {', '.join(writers)}.")
        with replacing(path) as file:
            file.write(writer().encode())

    def _repr_html_(self) -> str:
        return sheet_as_html(self._sheet, self._outline.lang)

    def __repr__(self) -> str:
        return printable(sheet_as_text(self._sheet))


class Explanation(Worksheet):
    """What ``tg.explain`` returns.

    Attributes:
        steps: each ``Step`` in order, with the engine's numbers unrounded.
        notes: what deserves attention, such as a NaN, a saturated unit or vanishing blame.
    """

    def __init__(self, outline: Outline) -> None:
        self._rows = list(rows_of(outline))
        notes = findings(outline)
        super().__init__(outline, sheet_of(outline, self._rows, notes))
        self.steps: list[Step] = [row.step for row in self._rows]
        self.notes: list[str] = [Printable(plain(note)) for note in notes]

    def exercise(self) -> Exercise:
        """The same sheet with a blank for each derivative. Its ``answer_key`` is this one."""
        title, *rest = sheet_of(self._outline, self._rows)
        instructions = Entry("line", _INSTRUCTIONS(self._outline.lang))
        return Exercise(self, [title, instructions, *rest])


class Exercise(Worksheet):
    """An explanation that gives the forward pass, and leaves the backward pass blank."""

    def __init__(self, answer_key: Explanation, sheet: list[Entry]) -> None:
        super().__init__(answer_key._outline, sheet, blanks=True)
        self.answer_key = answer_key
