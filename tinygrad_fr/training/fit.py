"""``tg.fit``: checks what it is given, picks a backend, and has it take the steps."""

from collections.abc import Callable
from contextlib import closing
from time import perf_counter
from typing import Any

import numpy as np

from ..nn.module import Module, in_mode
from ..numpy.conversion import dtype_of
from ..optim import Optimizer
from ..randomness import generator
from .choice import FEWEST_TRACED_STEPS, compiled_backend
from .compiled import CompiledBackend
from .data import prepare
from .eager import EagerBackend
from .history import History
from .progress import Progress
from .run import Run
from .schedule import Schedule
from .traced import TracedStep

BACKENDS = ("auto", "eager", "numpy", "numba")
_BURST = 0.1  # Seconds of work between two looks at Ctrl-C and the progress bar.

Callback = Callable[[int, History], Any]


def fit(
    model: Module,
    X: Any,
    y: Any,
    loss: Callable[[Any, Any], Any],
    optimizer: Optimizer,
    epochs: int = 1000,
    batch_size: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    tol: float | None = None,
    validation: tuple[Any, Any] | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    backend: str = "auto",
) -> History:
    """Train ``model`` on X and y, which have one row per sample.

    Args:
        loss: called as ``loss(prediction, target)``.
        batch_size: by default, all the samples at once.
        seed: fixes the shuffles and the dropout masks. By default it follows ``tg.manual_seed``.
        tol: stop after the first epoch whose mean gradient has a smaller norm.
        validation: ``(X, y)``, whose loss is recorded after each epoch.
        callback: called as ``callback(epoch, history)`` after each epoch, counting from 0. It may
            change the learning rate or the weights, or return True to stop.
        progress: whether to show a bar. By default, on long runs in a terminal or a notebook.
        backend: ``"eager"``, ``"numpy"``, ``"numba"`` or ``"auto"``. Asking for a compiled one
            declares that your own ``forward`` and loss do the same thing at every call.

    >>> model = nn.Sequential(nn.Linear(2, 1), nn.Sigmoid())
    >>> optimizer = optim.SGD(model.parameters(), lr=0.1)
    >>> history = tg.fit(model, *tg.datasets.blobs(), nn.BCELoss(), optimizer, epochs=200)
    >>> len(history.loss), history.loss[-1] < 0.2
    (200, True)
    """
    _check_arguments(model, loss, optimizer, epochs, batch_size, seed, tol, validation, backend)
    dtype = dtype_of(optimizer.parameters()[0])
    data = prepare(X, y, dtype)
    held_out = None if validation is None else prepare(*validation, dtype, "The validation ")
    if held_out and held_out.X.shape[1:] != data.X.shape[1:]:
        raise ValueError(
            f"A validation sample has shape {held_out.X.shape[1:]}, but a training sample has "
            f"shape {data.X.shape[1:]}."
        )
    seed = int(generator().integers(2**63)) if seed is None else seed
    schedule = Schedule(
        len(data.X), int(batch_size or len(data.X)), shuffle, int(seed), optimizer.steps
    )
    history = History(backend, "It was asked for.")
    run = Run(model, loss, optimizer, data, held_out, schedule, tol, history)
    steps = int(epochs) * schedule.per_epoch
    with run.interrupts.listening(), in_mode(model, training=True):
        try:
            stepper = _start(run, steps, callback is not None)
            with closing(Progress(epochs, progress)) as bar:
                _train(run, stepper, steps, callback, bar)
        except KeyboardInterrupt as interrupt:
            interrupt.history = history  # type: ignore[attr-defined]
            raise
        finally:
            for parameter in run.parameters():
                parameter.grad = None
    return history


def _start(run: Run, steps: int, has_callback: bool) -> EagerBackend | CompiledBackend:
    history = run.history
    own_code = run.users_part()
    if history.backend == "auto" and own_code:
        history.backend = "eager"
        history.reason = (
            f"{own_code} is not known to be pure. If it is, ask for a compiled backend."
        )
    elif history.backend == "auto" and steps < FEWEST_TRACED_STEPS:
        history.backend, history.reason = "eager", f"{steps} steps are too few to repay tracing."
    if history.backend == "eager":
        return EagerBackend(run)
    traced = TracedStep(run)
    if history.backend == "auto":
        epochs = steps // run.schedule.per_epoch
        history.backend, history.reason = compiled_backend(traced.step, steps, epochs)
    return CompiledBackend(traced, watch_changes=has_callback)


def _train(
    run: Run,
    stepper: EagerBackend | CompiledBackend,
    steps: int,
    callback: Callback | None,
    bar: Progress,
) -> None:
    history, per_epoch = run.history, run.schedule.per_epoch
    burst = 1
    while run.steps < steps and not history.converged:
        until_pause = per_epoch - run.steps % per_epoch if callback else steps - run.steps
        start, before = perf_counter(), run.steps
        stepper.advance(min(burst, until_pause))
        pace = (run.steps - before) / max(perf_counter() - start, 1e-6)
        burst = max(1, int(_BURST * pace))
        bar.show(history)
        if callback and run.steps % per_epoch == 0:
            verdict = callback(len(history.loss) - 1, history)
            if verdict is True or verdict is np.True_:
                return
            if not run.model.training:  # The callback has evaluated the model.
                run.model.train()


def _check_arguments(
    model: Any,
    loss: Any,
    optimizer: Any,
    epochs: Any,
    batch_size: Any,
    seed: Any,
    tol: Any,
    validation: Any,
    backend: Any,
) -> None:
    if not isinstance(model, Module):
        raise TypeError(f"The model must be an nn.Module, not {model!r}.")
    if isinstance(loss, type) or not callable(loss):
        raise TypeError(f"The loss must be something to call, such as nn.MSELoss(), not {loss!r}.")
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"The optimizer must be one like optim.SGD(model.parameters()), not {optimizer!r}."
        )
    for name, count, least in (
        ("epochs", epochs, 0),
        ("batch_size", batch_size, 1),
        ("seed", seed, 0),
    ):
        whole = isinstance(count, (int, np.integer)) and not isinstance(count, bool)
        if not (whole and count >= least) and (count is not None or name == "epochs"):
            raise ValueError(f"{name} must be a whole number, {least} or more, not {count!r}.")
    if tol is not None and not tol >= 0:
        raise ValueError(f"tol must be 0 or more, not {tol!r}.")
    if validation is not None and not (
        isinstance(validation, (tuple, list)) and len(validation) == 2
    ):
        raise TypeError("validation must be a pair, (X, y).")
    if backend not in BACKENDS:
        raise ValueError(
            f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {backend!r}."
        )
