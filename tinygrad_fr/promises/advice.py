"""The error for code that cannot keep a gradient, with what to write instead."""

import linecache
import os
import re
import sys
import threading
from traceback import walk_stack, walk_tb
from typing import Any

import numpy as np

# What to write instead, by what the user's line holds.
_ADVICE = {
    r"\bmath\.(\w+)": r"write np.\1 in place of math.\1",
    r"\b(?!np\b|numpy\b)(\w+|\))\.dot\(": "write np.dot(a, b) or a @ b in place of a.dot(b)",
    r"\b(float|int|float32|float64)\(": r"leave \1(...) out, or use .data to drop the gradient",
    r"\b(matrix|mat)\(": "use arrays and @ in place of np.matrix",
    r"\]\s*[-+*/]?=[^=]|[-+*/]=": "make the array that is written to with tinygrad_fr.numpy, as in "
    "out = tinygrad_fr.numpy.zeros(n), or write a = a + b in place of a += b",
    r"\.(normal|uniform)\(": r"draw from the standard \1 law, then scale and shift the draws",
    r"\b(softmax|log_softmax|logsumexp)\(": r"write tg.\1(x, axis=...)",
    r"\b(\w*array\(|r_\[|c_\[|full\()": "write import tinygrad_fr.numpy as np, or join tensors "
    "with np.stack",
    "": "compute this with NumPy's functions, or give it a rule with tg.define_op",
}
NO_RULE = "compute this with other functions, or give it a rule with tg.define_op"
LIBRARIES = (
    os.path.dirname(os.__file__),
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(os.path.dirname(np.__file__)),
    "<frozen",
)


class Watch:
    """What one run of a function did that could lose a gradient without ending in an error.

    Attributes:
        items: what ``.item()`` gives: a "plain" float, one that is "nudged", or a "tracked" one.
        reads: the lines that got a float from it.
        cuts: the errors that were raised, by their text. The function may have caught them.
    """

    def __init__(self, items: str) -> None:
        self.items = items
        self.reads: set[Any] = set()
        self.cuts: dict[str, CutError] = {}


class _Watching(threading.local):
    watch: Watch | None = None


watching = _Watching()


class CutError(TypeError):
    """Going on would drop a gradient. Its last line quotes the user's, and says what to write."""

    def __init__(self, problem: str, advice: str | None = NO_RULE, traceback: Any = None) -> None:
        users = users_line(traceback)
        if users and "\nIn " not in problem:  # It is already there when pickle rebuilds it.
            problem = f"{problem}\n{about_line(*users, advice)}"
        super().__init__(problem)
        if watching.watch:
            watching.watch.cuts[problem] = self


def users_line(traceback: Any = None) -> tuple[str, int] | None:
    """The file and the number of the innermost line that is not a library's."""
    places = reversed(list(walk_tb(traceback))) if traceback else walk_stack(sys._getframe())
    lines = ((frame.f_code.co_filename, number) for frame, number in places)
    return next((line for line in lines if not line[0].startswith(LIBRARIES)), None)


def about_line(file: str, number: int, advice: str | None) -> str:
    line = linecache.getline(file, number).strip()
    found = (
        match.expand(text) for clue, text in _ADVICE.items() if (match := re.search(clue, line))
    )
    quoted = f", `{line}`" if line else ""
    return f"In {os.path.basename(file)}, line {number}{quoted}: {advice or next(found)}."
