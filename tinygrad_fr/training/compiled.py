"""The backends that take many steps per call of a compiled function.

The model and the optimiser are the checkpoint. Each burst of steps starts from them and is only
written back if all went well, so the compiled code needs no checks of its own. A step that gives
NaN is left to the eager engine, which either explains it or, as zero blame passes zero, mends it.
"""

from typing import Any

import numpy as np

from ..jit.numpy_emitter import emit_numpy
from ..jit.program import Kernel
from .eager import EagerBackend
from .streams import Streams
from .traced import TracedStep


class CompiledBackend:
    def __init__(self, traced: TracedStep, watch_changes: bool) -> None:
        self.run = traced.run
        self.watch_changes = watch_changes
        self.eager: EagerBackend | None = None
        self._compile(traced)

    def _compile(self, traced: TracedStep) -> None:
        self.traced = traced
        self.streams = Streams(self.run.schedule, self.run.data, traced.tracer.noise)
        self.buffers = traced.state.allocate() | self.streams.buffers
        if self.run.history.backend == "numba":
            self.kernel = _with_numba(traced, self.buffers)
        else:
            self.kernel = emit_numpy(traced.step, self.buffers)

    def advance(self, steps: int) -> None:
        """Take up to this many steps, and at least one."""
        if self.eager:
            self.eager.advance(1)
            return
        if self.watch_changes and self.traced.is_outdated():
            self._compile(TracedStep(self.run))
        steps = self._take_sound_steps(min(steps, self.streams.capacity))
        if steps:
            self._write_back(steps)
        else:
            self._hand_over()

    def _take_sound_steps(self, steps: int) -> int:
        """Run the kernel, again and for fewer steps until it can be kept. Returns how many."""
        buffers = self.buffers
        carried = [name for name in buffers if self.run.tol is not None and "mean_" in name]
        before = {name: buffers[name].copy() for name in carried}
        self.streams.fill(self.run.steps, steps)
        while steps:
            self.traced.state.pack(buffers)
            self.kernel(0, steps)
            tried, steps = steps, self._sound_steps(steps)
            if steps == tried:
                break
            for name in carried:
                buffers[name][...] = before[name]
        return steps

    def _write_back(self, steps: int) -> None:
        run = self.run
        losses, shares, validation, ends_epoch = (
            self.buffers[name][:steps] for name in ("loss", "share", "validation", "ends_epoch")
        )
        with run.interrupts:
            self.traced.state.unpack(self.buffers, steps)
            run.record((losses * shares).tolist())
            if run.validation:
                run.history.val_loss += validation[ends_epoch].tolist()
            run.history.converged = self._converged_after(steps) is not None

    def _sound_steps(self, steps: int) -> int:
        """``steps`` if the burst can be kept; otherwise a smaller number to try."""
        finite = np.isfinite(self.buffers["loss"][:steps])
        if not finite.all():
            return int(finite.argmin())
        if not self.traced.state.is_finite(self.buffers):
            return steps // 2
        return self._converged_after(steps) or steps

    def _converged_after(self, steps: int) -> int | None:
        if self.run.tol is None:
            return None
        small = self.buffers["squared_norm"][:steps] < self.run.tol**2
        settled = np.flatnonzero(small & self.buffers["ends_epoch"][:steps])
        return int(settled[0]) + 1 if settled.size else None

    def _hand_over(self) -> None:
        history, epoch = self.run.history, len(self.run.history.loss)
        self.eager = EagerBackend(self.run)
        self.eager.advance(1)
        history.reason += (
            f" From epoch {epoch} on, steps were taken eagerly, as a NaN turned up that only the "
            "eager engine can set aside."
        )
        history.backend = "eager"


def _with_numba(traced: TracedStep, buffers: dict[str, Any]) -> Kernel:
    from ..jit.native.emitter import emit_numba
    from .halves import emit_in_halves, pays_to_halve

    if pays_to_halve(traced):
        return emit_in_halves(traced, buffers)
    return emit_numba(traced.step, buffers)
