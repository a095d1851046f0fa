"""The progress bar of a long run."""

import sys
from importlib.util import find_spec
from time import perf_counter
from typing import Any

from ..extras import require
from .history import History

_LONG_RUN = 1.0  # Seconds.


class Progress:
    """With ``wanted=None``, there is a bar only if the run is long and someone can see it."""

    def __init__(self, epochs: int, wanted: bool | None) -> None:
        self.epochs = epochs
        self.bar: Any = self._new_bar(0) if wanted else None
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.due = perf_counter() + _LONG_RUN if wanted is None and watched else None

    def _new_bar(self, done: int) -> Any:
        # The plain bar, since tqdm's notebook widget needs a package of its own.
        return require("tqdm", "plot").tqdm(total=self.epochs, initial=done, unit="epoch")

    def show(self, history: History) -> None:
        if self.due is not None and perf_counter() > self.due:
            self.due = None
            self.bar = self._new_bar(len(history.loss)) if find_spec("tqdm") else None
        if self.bar is not None and history.loss:
            self.bar.set_postfix_str(f"loss={history.loss[-1]:.4g}", refresh=False)
            self.bar.update(len(history.loss) - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
