"""Holds Ctrl-C back during a step, so that model, optimiser and history stay in line."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Interrupts:
    """``with interrupts:`` marks a stretch that must run to its end."""

    def __init__(self) -> None:
        self._held = False
        self._pending = False
        self._usual: Any = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        # Only the main thread gets signals, or may say what to do with them.
        main = threading.current_thread() is threading.main_thread()
        self._usual = signal.getsignal(signal.SIGINT) if main else None
        if not callable(self._usual):
            yield
            return
        signal.signal(signal.SIGINT, self._on_signal)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, self._usual)

    def _on_signal(self, number: int, frame: Any) -> None:
        if self._held and not self._pending:  # A second Ctrl-C does not wait.
            self._pending = True
        else:
            self._usual(number, frame)

    def __enter__(self) -> None:
        self._held = True

    def __exit__(self, *error: object) -> None:
        self._held = False
        if self._pending:
            self._pending = False
            self._usual(signal.SIGINT, None)
