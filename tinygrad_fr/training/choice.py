"""What ``backend="auto"`` picks, from an estimate that depends on the work alone."""

from importlib.util import find_spec

from ..jit.program import SOURCES, VIEWS, Program, Step

FEWEST_TRACED_STEPS = 100  # Tracing costs about as much as this many small eager steps save.


def compiled_backend(step: Step, steps: int, epochs: int) -> tuple[str, str]:
    """Numba only if the time it should save is well above the time it takes to compile."""
    saving = steps * (_saving(step.gradient) + _saving(step.update)) + epochs * _saving(
        step.validation
    )
    compiling = 1.5 + 0.04 * sum(len(p.instructions) for p in step if p)
    if saving < compiling:
        return (
            "numpy",
            f"{steps:,} steps of this size end sooner than Numba could repay its compilation.",
        )
    if not (find_spec("numba") and find_spec("scipy")):
        return (
            "numpy",
            "Numba would be faster on a run this long, but the fast extra is not installed.",
        )
    return "numba", f"{steps:,} steps of this size repay Numba's compilation."


def _saving(program: Program | None) -> float:
    """Seconds per step on an ordinary laptop: NumPy's cost per call, and per pass over data."""
    seconds = 0.0
    for x in program.instructions if program else ():
        if x.op not in VIEWS | SOURCES and not x.weak:
            slow = x.op in ("exp", "log", "tanh", "logaddexp")
            elements = max(y.size for y in (x, *x.inputs[x.op == "take" :]))
            seconds += 0.7e-6 + elements * x.dtype.itemsize * (1e-9 if slow else 0.04e-9)
    return seconds
