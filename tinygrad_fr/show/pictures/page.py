"""One HTML page, with everything inside it, that steps through the backward pass."""

import html
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from ...text import palette
from ...text.language import Phrase
from ...text.markup import as_html, blanked, plain
from ..outline.outline import Outline
from ..sheets.sheet import Entry, sheet_as_html
from ..sheets.steps import Row
from .diagram import Diagram

_WORDS = {
    "back": Phrase("← Back", "← Précédent"),
    "forward": Phrase("Next →", "Suivant →"),
    "step": Phrase("Step", "Étape"),
    "start": Phrase(
        "The forward pass is done. Press Next, or the right arrow key, to pass the blame back.",
        "La passe avant est terminée. Appuyez sur Suivant, ou sur la flèche droite, pour faire "
        "remonter la responsabilité.",
    ),
}


def page(outline: Outline, sheet: Sequence[Entry], blanks: bool) -> str:
    diagram = Diagram(outline, blanked) if blanks else Diagram(outline)
    svg = diagram.picture.pipe("svg", encoding="utf-8")
    rows = [entry.row for entry in sheet if entry.row]
    last_for = {row.target: row for row in rows}
    steps = [
        {
            "arrows": [diagram.ids[arrow] for arrow in row.arrows],
            "box": diagram.ids[row.target],
            "settles": last_for[row.target] is row,
        }
        for row in rows
    ]
    document = Template(_file("page.html")).substitute(
        {key: phrase(outline.lang) for key, phrase in _WORDS.items()},
        lang=outline.lang,
        title=html.escape(plain(sheet[0].text).replace("\n", " ")),
        blame=palette.BLAME,
        # Graphviz's titles would show as tooltips, and they only hold identifiers.
        picture=re.sub("<title>.*?</title>", "", svg[svg.index("<svg") :]),
        captions="\n".join(map(_caption, rows)),
        sheet=sheet_as_html(sheet, outline.lang),
        pass_data=json.dumps({"root": diagram.ids[outline.root], "steps": steps}),
        script=_file("page.js"),
    )
    return document.encode("ascii", "xmlcharrefreplace").decode()  # Any encoding can then hold it.


def _caption(row: Row) -> str:
    lines = "".join(f"<div>{as_html(line)}</div>" for line in row.lines)
    return f"<tr hidden><td>{lines}<small>{as_html(row.remark)}</small></td></tr>"


def _file(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
