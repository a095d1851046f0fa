"""Uses a second core on a long batch through narrow layers, whose products BLAS does not share out.

The loss is a sum over the samples, so each of two threads can take the gradient of half of them.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .. import nn
from ..jit.native.emitter import emit_numba
from ..jit.native.products import is_for_blas
from ..jit.program import Kernel, Step
from ..jit.step import Batch
from .traced import TracedStep

_LEAST_WORK = 3_000_000  # Samples times weights. Below it, waking a thread costs what it saves.


def pays_to_halve(traced: TracedStep) -> bool:
    run, gradient = traced.run, traced.step.gradient
    if run.schedule.per_epoch > 1 or traced.tracer.noise or run.users_part() or not gradient:
        return False
    products = [x.inputs for x in gradient.instructions if x.op == "matmul"]
    return (
        run.schedule.samples * sum(p.size for p in run.parameters()) >= _LEAST_WORK
        and not any(is_for_blas(a.shape[0], a.shape[1], b.shape[1]) for a, b in products)
        and all(map(_treats_samples_apart, run.model.modules()))
    )


def _treats_samples_apart(module: nn.Module) -> bool:
    if isinstance(module, nn.Flatten):
        return module.start_dim > 0
    return not isinstance(module, nn.Softmax) or module.dim == -1 or module.dim > 0


def emit_in_halves(traced: TracedStep, buffers: dict[str, Any]) -> Kernel:
    run, samples = traced.run, traced.run.schedule.samples
    sums = ["loss", *(bundle.buffer("gradient") for bundle in traced.state.bundles)]
    is_mean = getattr(run.loss_function, "reduction", "mean") == "mean"

    def half(rows: slice) -> tuple[Kernel, dict[str, Any], float]:
        X, y = (array[rows] for array in run.data)
        own = {name: np.zeros_like(buffers[name]) for name in sums}
        program = traced.tracer.gradient(Batch(X, y, len(X), None))
        return emit_numba(Step(program), buffers | own), own, len(X) / samples if is_mean else 1.0

    left, ours, our_share = half(slice(samples // 2))
    right, theirs, their_share = half(slice(samples // 2, None))
    finish = emit_numba(traced.step._replace(gradient=None), buffers)

    @np.errstate(all="ignore")
    def take_steps(first: int, end: int) -> None:
        with ThreadPoolExecutor(1) as helper:
            for step in range(first, end):
                other_half = helper.submit(right, step, step + 1)
                left(step, step + 1)
                other_half.result()
                for name in sums[1:]:
                    buffers[name][...] = our_share * ours[name] + their_share * theirs[name]
                finish(step, step + 1)
        steps = slice(first, end)
        buffers["loss"][steps] = (
            our_share * ours["loss"][steps] + their_share * theirs["loss"][steps]
        )

    return take_steps
