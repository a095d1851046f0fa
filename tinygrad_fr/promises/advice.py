"""The error for code that cannot keep a gradient, with what to write instead."""

import linecache
import os
import re
import sys
from traceback import walk_stack, walk_tb
from typing import Any

import numpy as np

# What to write instead, by what the user's line holds.
_ADVICE = {
    r"\bmath\.(\w+)": r"write np.\1 in place of math.\1",
    r"\b(?!np\b|numpy\b)(\w+|\))\.dot\(": "write np.dot(a, b) or a @ b in place of a.dot(b)",
    r"\b(float|int|float64)\(": r"leave \1(...) out, or use .item() to drop the gradient",
    r"\]\s*[-+*/]?=[^=]|[-+*/]=": "make the array that is written to with tinygrad_fr.numpy, as in "
    "out = tinygrad_fr.numpy.zeros(n), or write a = a + b in place of a += b",
    r"\b(softmax|log_softmax|logsumexp)\(": r"write tg.\1(x, axis=...)",
    r"\b(np|numpy)\.": "write import tinygrad_fr.numpy as np, or join tensors with np.stack",
    "": "compute this with NumPy's functions, or give it a rule with tg.define_op",
}
NO_RULE = "compute this with other functions, or give it a rule with tg.define_op"
LIBRARIES = (
    os.path.dirname(os.__file__),
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(os.path.dirname(np.__file__)),
    "<frozen",
)


class CutError(TypeError):
    """Going on would drop a gradient. Its last line quotes the user's, and says what to write."""

    def __init__(self, problem: str, advice: str | None = NO_RULE, traceback: Any = None) -> None:
        places = reversed(list(walk_tb(traceback))) if traceback else walk_stack(sys._getframe())
        lines = ((frame.f_code.co_filename, number) for frame, number in places)
        users = next((line for line in lines if not line[0].startswith(LIBRARIES)), None)
        is_whole = not users or "\nIn " in problem  # As it is when pickle rebuilds it.
        super().__init__(problem if is_whole else f"{problem}\n{about_line(*users, advice)}")  # type: ignore[misc]


def about_line(file: str, number: int, advice: str | None) -> str:
    line = linecache.getline(file, number).strip()
    found = (
        match.expand(text) for clue, text in _ADVICE.items() if (match := re.search(clue, line))
    )
    quoted = f", `{line}`" if line else ""
    return f"In {os.path.basename(file)}, line {number}{quoted}: {advice or next(found)}."
