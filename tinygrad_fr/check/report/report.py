"""``Report``: what ``compare`` and ``gradcheck`` return."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...console import Printable, printable
from ...core.node import Node
from ...core.variable import Variable
from ...text.language import listed
from .. import wording
from ..given.claims import meant_by, unknown_name
from .heatmap import heatmap
from .table import as_html, as_text


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """What was found about one gradient. Whatever ``hints_only`` withholds is None.

    Attributes:
        causes: every mistake found, the main one first. Empty where the gradient is right.
        analytic: the user's gradient, or None if only finite differences were checked.
        max_rel_error: the largest |analytic − autograd| / max(|analytic|, |autograd|), or the
            same between autograd and finite differences. Infinite if the shapes differ.
        factor: analytic ÷ autograd once any other mistake is undone, if it is a constant but 1.
        numeric: the gradient by finite differences, where every element was measured.
        wrong_elements: a mask in the variable's shape, or None if the shapes differ.
    """

    name: str
    causes: tuple[str, ...]
    message: str
    shape: tuple[int, ...]
    analytic: Any
    autograd: Any
    max_rel_error: float | None
    factor: float | None = None
    numeric: Any = None
    wrong_elements: Any = None
    nodes: tuple[Node, ...] = ()
    place: tuple[int, ...] = ()  # The smallest is nearest the loss.
    other_names: Sequence[str | None] = ()

    def __post_init__(self) -> None:
        vars(self).update(name=Printable(self.name), message=Printable(self.message))

    @property
    def ok(self) -> bool:
        return not self.causes

    @property
    def cause(self) -> str | None:
        return self.causes[0] if self.causes else None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return printable(f"<{self.name}: {self.cause or 'ok'}. {self.message}".rstrip(". ") + ">")


class Report:
    """The verdict on each gradient, by name or by node. Print it, or leave it last in a cell.

    Attributes:
        notes: what a check at this point cannot prove.
        unchecked: the names of the parameters that were not checked.

    >>> w = tg.Value(3.0, name="w")
    >>> report = tg.compare(w**2, {"dw": -6.0})
    >>> report.ok, report.first_wrong, report["w"].cause
    (False, 'w', 'sign')
    """

    def __init__(
        self,
        verdicts: Sequence[Verdict],
        notes: Sequence[str],
        unchecked: Sequence[str],
        lang: str,
        hints_only: bool,
    ) -> None:
        withheld: dict[str, Any] = dict.fromkeys(["autograd", "numeric", "max_rel_error", "factor"])
        self._verdicts = {v.name: replace(v, **withheld) if hints_only else v for v in verdicts}
        self.notes = list(map(Printable, notes))
        self.unchecked = list(map(Printable, unchecked))
        self.lang = lang
        self.hints_only = hints_only

    @property
    def ok(self) -> bool:
        """Whether some gradients were checked, and all of those are right."""
        return bool(self._verdicts) and all(self)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def first_wrong(self) -> str | None:
        """The wrong parameter nearest the loss. Those further back often only inherit its error."""
        wrong = [verdict for verdict in self if not verdict.ok]
        return min(wrong, key=lambda verdict: verdict.place).name if wrong else None

    def raise_if_wrong(self) -> None:
        """Raise an AssertionError that holds the report. Warn of parameters left unchecked."""
        __tracebackhide__ = True  # pytest then points at the caller's line.
        if not self.ok:
            raise AssertionError(str(self))
        if self.unchecked:
            warnings.warn(wording.UNCHECKED(self.lang, names=listed(self.unchecked)), stacklevel=2)

    def heatmap(self, *keys: Any) -> Any:
        """A Matplotlib figure of your gradient, autograd's and their difference, side by side.

        It has a row for each name or node of ``keys``: by default the wrong ones, or else all.
        """
        wrong = sorted((verdict for verdict in self if not verdict.ok), key=lambda v: v.place)
        return heatmap([self[key] for key in keys] or wrong or list(self), self.lang)

    def __getitem__(self, key: Any) -> Verdict:
        if isinstance(key, Variable):
            for verdict in self:
                if key._node in verdict.nodes:
                    return verdict
            raise KeyError(f"The gradient of {key.name or 'this node'} was not checked.")
        if isinstance(key, int) and -len(self) <= key < len(self):
            return list(self)[key]
        named = {name: v for v in self for name in v.other_names if name}
        for verdicts in (self._verdicts, named):
            if name := meant_by(key, verdicts):
                return verdicts[name]
        raise KeyError(unknown_name(key, self._verdicts))

    def __contains__(self, key: Any) -> bool:
        try:
            self[key]
        except KeyError:
            return False
        return True

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self._verdicts.values())

    def __len__(self) -> int:
        return len(self._verdicts)

    def __repr__(self) -> str:
        return printable(as_text(self))

    def _repr_html_(self) -> str:
        return as_html(self)
