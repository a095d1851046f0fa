"""Costs that can be counted, and so tested without a clock."""

import sys
import tracemalloc


def peak_bytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def frames_run(run):
    """The code of each Python function that ``run`` calls."""
    called = []
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code))
    try:
        run()
    finally:
        sys.setprofile(None)
    return called


def calls_made(run):
    return len(frames_run(run))
