"""The backends that take many steps per call of a compiled function.

The model and the optimiser are the checkpoint. Each burst of steps starts from them and is only
written back if all went well, so the compiled code needs no checks of its own. A step that gives
NaN is left to the eager engine, which either explains it or, as zero blame passes zero, mends it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..compiler.numpy_emitter import emit_numpy
from ..compiler.program import Step
from ..compiler.state import TrainingState, aligned_zeros
from ..compiler.step import Batch, Tracer
from ..compiler.trace import TraceError
from ..optim import Optimizer
from .eager import NOTHING_TO_TRAIN, EagerBackend
from .run import Run

_STREAM_ELEMENTS = 2**18  # How many row numbers and random numbers are prepared at a time.
_LONGEST_BURST = 2**16


class TracedStep:
    """The programs of a run's step. With users' code in it, it is traced twice and compared."""

    def __init__(self, run: Run, library_only: bool) -> None:
        if type(run.optimizer).step is not Optimizer.step:
            raise TraceError(f"{type(run.optimizer).__name__} has a step() of its own.")
        self.run = run
        self.layout = _layout(run)
        self.step = self._trace(None)
        if self.tracer.trained != set(self.state.optimised):
            self.step = self._trace(self.tracer.trained)
        if not library_only:
            again = self._trace(self.tracer.trained)
            if any(
                a and b and a.listing() != b.listing()
                for a, b in zip(self.step.programs, again.programs)
            ):
                raise TraceError(
                    "two calls of the model and the loss did different things, as when they draw "
                    "from np.random or count their calls. For noise, use nn.Dropout."
                )

    def _trace(self, trained: Any) -> Step:
        run, schedule = self.run, self.run.schedule
        self.state = TrainingState(run.parameters(), run.optimizer, trained)
        self.tracer = tracer = Tracer(self.state, run.loss, targets_checked=run.has_library_loss)
        size, last = schedule.batch_size, schedule.last_batch_size
        gradient = tracer.gradient(
            Batch(*run.data, size, "rows" if schedule.per_epoch > 1 else None)
        )
        last_gradient = (
            tracer.gradient(Batch(*run.data, last, "last_rows")) if last != size else None
        )
        if not tracer.trained:
            raise ValueError(NOTHING_TO_TRAIN)
        validation, held_out = None, len(run.validation.X) if run.validation else 0
        if run.validation:
            with run.in_mode(training=False):
                validation = tracer.validation(Batch(*run.validation, held_out, None))
        update = tracer.update(with_norm=run.tol is not None)
        return Step(size, gradient, last, last_gradient, update, held_out, validation)


class CompiledBackend:
    def __init__(self, traced: TracedStep, library_only: bool, watch_changes: bool) -> None:
        self.run = traced.run
        self.library_only = library_only
        self.watch_changes = watch_changes
        self.eager: EagerBackend | None = None
        self._compile(traced)

    def _compile(self, traced: TracedStep) -> None:
        run, schedule = self.run, self.run.schedule
        self.traced = traced
        streams = {name: size for name, (_, size) in traced.tracer.noise.items()}
        per_step = sum(streams.values()) + schedule.batch_size * (schedule.per_epoch > 1)
        self.capacity = min(_LONGEST_BURST, max(1, _STREAM_ELEMENTS // max(per_step, 1)))
        streams |= dict.fromkeys(("loss", "validation", "squared_norm", "share", "carried"), 1)
        self.buffers = traced.state.allocate()
        self.buffers |= {
            name: aligned_zeros(self.capacity * size, float) for name, size in streams.items()
        }
        self.buffers["ends_epoch"] = np.ones(self.capacity, bool)
        if schedule.per_epoch > 1:
            self.buffers |= {"X": run.data.X.ravel(), "y": run.data.y.ravel()}
            for name, size in (
                ("rows", schedule.batch_size),
                ("last_rows", schedule.last_batch_size),
            ):
                self.buffers[name] = aligned_zeros(self.capacity * size, np.int64)
        emit = emit_numpy
        if run.history.backend == "numba":
            from ..compiler.native.emitter import emit_numba as emit
        self.kernel = emit(traced.step, self.buffers)

    def advance(self, steps: int) -> None:
        """Take up to this many steps, and at least one."""
        if self.eager:
            self.eager.advance(1)
            return
        if self.watch_changes and _layout(self.run) != self.traced.layout:
            self._compile(TracedStep(self.run, self.library_only))
        run, buffers, state = self.run, self.buffers, self.traced.state
        steps = min(steps, self.capacity)
        means = {
            name: x.copy()
            for name, x in buffers.items()
            if run.tol is not None and name.startswith("mean_")
        }
        shares = self._fill_streams(steps)
        while steps:
            state.pack(buffers)
            self.kernel(steps)
            sound = self._sound_steps(steps)
            if sound == steps:
                break
            steps = sound
            for name, mean in means.items():
                buffers[name][...] = mean
        else:
            self._hand_over()
            return
        with run.interrupts:
            state.unpack(buffers, steps)
            if run.validation:
                run.history.val_loss += buffers["validation"][:steps][
                    buffers["ends_epoch"][:steps]
                ].tolist()
            losses = buffers["loss"][:steps]
            run.record((losses if shares is None else losses * shares[:steps]).tolist())
            run.history.converged = self._converged_after(steps) is not None

    def _fill_streams(self, steps: int) -> Any:
        """Prepare what changes from step to step, and return each step's share of its epoch."""
        buffers, schedule, first = self.buffers, self.run.schedule, self.run.steps
        for name, (draw, size) in self.traced.tracer.noise.items():
            buffers[name][: steps * size] = schedule.uniform(draw, size, first, steps)
        if schedule.per_epoch == 1:
            buffers["share"][:steps] = 1
            return None
        rows = schedule.rows(first, steps)
        buffers["rows"][: rows.size] = rows.ravel()
        if schedule.last_batch_size != schedule.batch_size:
            buffers["last_rows"][: steps * schedule.last_batch_size] = rows[
                :, : schedule.last_batch_size
            ].ravel()
        buffers["ends_epoch"][:steps] = schedule.ends_epoch(first, steps)
        buffers["carried"][:steps] = ~schedule.ends_epoch(first - 1, steps)
        buffers["share"][:steps] = schedule.shares(first, steps)
        return buffers["share"]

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


def _layout(run: Run) -> Any:
    """What a callback might change that the programs take for granted."""
    plain = (bool, int, float, str, np.number)
    modules = [*run.model.modules(), run.loss_function]
    return (
        [
            (id(m), [x for x in getattr(m, "__dict__", {}).values() if isinstance(x, plain)])
            for m in modules
        ],
        [(id(p), p.requires_grad, p.dtype) for p in run.parameters()],
        [
            (
                id(group),
                [np.not_equal(x, 0).tolist() for name, x in group.items() if name != "params"],
            )
            for group in run.optimizer.param_groups
        ],
    )
