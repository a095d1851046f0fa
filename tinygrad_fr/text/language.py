"""The language of the text written for learners: English or French."""

from collections.abc import Sequence
from typing import Any, NamedTuple

LANGUAGES = ("en", "fr")

_default = "en"


def set_language(lang: str) -> None:
    """Choose ``"en"`` or ``"fr"`` for every call that is not given its own ``lang``."""
    global _default
    _default = chosen_language(lang)


def chosen_language(lang: str | None) -> str:
    if lang is None:
        return _default
    if lang not in LANGUAGES:
        raise ValueError(f"lang must be 'en' or 'fr', not {lang!r}.")
    return lang


class Phrase(NamedTuple):
    """One sentence in both languages, with ``{fields}`` to fill in."""

    en: str
    fr: str

    def __call__(self, lang: str, /, **fields: Any) -> str:
        return (self.fr if lang == "fr" else self.en).format(**fields)


AND = Phrase(" and ", " et ")


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f", … (+{len(names) - most})" if len(names) > most else "")
