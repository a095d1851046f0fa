"""A filter that slides along a signal."""

from typing import Any

import numpy as np

from ..core.op import Op, priority


def _correlate(signal: Any, taps: Any) -> Any:
    if priority(signal) or priority(taps):  # Symbols have no loops of their own.
        starts = np.arange(len(signal) - len(taps) + 1)
        return signal[starts[:, None] + np.arange(len(taps))] @ taps
    return np.correlate(signal, taps)


# The taps stay within the signal. Each sample is to blame for every window that it was in.
correlate: Op = Op(
    "correlate",
    _correlate,
    lambda g, out, signal, taps: np.convolve(g, taps),
    lambda g, out, signal, taps: correlate(signal, g),
    kind="other",
)
