"""Whether operations are being recorded. Each thread has its own answer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Mode(threading.local):
    recording = True
    transforming = False  # Whether a call of tg.grad or its kin is under way.


mode = _Mode()


@contextmanager
def set_recording(enabled: bool) -> Iterator[None]:
    before, mode.recording = mode.recording, enabled
    try:
        yield
    finally:
        mode.recording = before


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without recording, in this thread. Also works as a decorator.

    >>> w = tg.tensor([1.0, 2.0], requires_grad=True)
    >>> with tg.no_grad():
    ...     (2 * w).requires_grad
    False
    """
    with set_recording(False):
        yield
