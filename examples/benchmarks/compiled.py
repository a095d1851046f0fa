"""``tg.fit`` beside PyTorch, JAX and a NumPy loop. Name workloads to run only those.

Our times are those of whole ``tg.fit`` calls, with their checks and tracing. The peers' leave out
all that comes before the first step.
"""

import json
import os
import sys
import tempfile
from functools import partial
from itertools import product
from statistics import geometric_mean, median
from time import perf_counter

from compiled_peers import bare_products, jax_peer, numpy_peer, torch_peer
from timing import best_of_rounds, print_table, process_seconds
from workloads import OTHER_SHAPES, WORKLOADS

EVERY = WORKLOADS | OTHER_SHAPES
DTYPES = ("float32", "float64")


def ours(work, dtype, backend):
    import tinygrad_fr as tg

    model, loss, make = work.build(tg.nn, tg.optim, dtype)
    optimizer, data = make(model.parameters(), lr=work.lr), work.data(dtype)
    return lambda steps: tg.fit(model, *data, loss, optimizer, steps, backend=backend).loss[-1]


RUNNERS = {
    "numba": [partial(ours, backend="numba")],
    "numpy": [partial(ours, backend="numpy")],
    "PyTorch": [partial(torch_peer, threads=n, fused=f) for n, f in product((1, 2), (False, True))],
    "torch.compile": [partial(torch_peer, threads=n, fused=True, compiled=True) for n in (1, 2)],
    "jax.jit": [partial(jax_peer, scan=False)],
    "lax.scan": [partial(jax_peer, scan=True)],
    "NumPy loop": [numpy_peer],
    "products": [bare_products],
}
CONTENDERS = ("numba", "jax.jit", "lax.scan", "products")  # Close enough to need more rounds.
FRAMEWORKS = ("PyTorch", "torch.compile", "jax.jit", "lax.scan")


def measure(run, budget):
    """Seconds per step, and the loss at the tenth step, to show that all do the same work."""
    tenth = run(10)
    steps = 10
    while True:
        run(steps)  # JAX compiles for each number of steps.
        start = perf_counter()
        run(steps)
        if (spent := perf_counter() - start) > budget / 2:
            break
        steps = int(steps * min(30, budget / spent))
    times = [spent]
    for _ in range(2):
        start = perf_counter()
        run(steps)
        times.append(perf_counter() - start)
    return median(times) / steps, tenth


def step_times(names):
    cases = list(product(names, DTYPES))
    results = {}
    for runners, rounds in ((CONTENDERS, 3), ([r for r in RUNNERS if r not in CONTENDERS], 1)):
        commands = [("--runner", runner, *names) for runner in runners]
        results |= zip(runners, best_of_rounds(__file__, commands, rounds))
    rows, ratios = [], {}
    for number, (name, dtype) in enumerate(cases):
        seconds = {runner: results[runner][number][0] for runner in RUNNERS}
        losses = [results[runner][number][1] for runner in RUNNERS if runner != "products"]
        if max(losses) - min(losses) > 1e-3:
            sys.exit(f"The runners disagree on {name}, {dtype}: {losses}")
        ratios[name, dtype] = min(seconds[peer] for peer in FRAMEWORKS) / seconds["numba"]
        shown = [
            f"{s * 1e6:,.{0 if s > 1e-4 else 1 if s > 1e-5 else 2}f}" for s in seconds.values()
        ]
        speedups = ratios[name, dtype], seconds["NumPy loop"] / seconds["numpy"]
        rows.append((f"{name}, {dtype}", *shown, *(f"{ratio:.2f}×" for ratio in speedups)))
    print_table(("µs per step", *RUNNERS, "best peer ÷ numba", "NumPy loop ÷ numpy"), rows)
    for title, group in (
        ("four small workloads", list(WORKLOADS)[:4]),
        ("other shapes", OTHER_SHAPES),
    ):
        if chosen := [ratio for (name, _), ratio in ratios.items() if name in group]:
            print(f"Geometric mean, {title}: {geometric_mean(chosen):.2f}×")


def whole_processes():
    """From a cold start to 1,000 epochs on circles, in float32."""

    def once(runner):
        return [__file__, "--once", runner]

    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["TINYGRAD_FR_CACHE"] = empty_cache
        (first,) = process_seconds(once("numba"), rounds=1)
        others = process_seconds(*map(once, ("numba", "auto", "PyTorch", "lax.scan")), rounds=5)
    titles = "numba, first compilation", "numba, from the cache", "auto", "PyTorch", "lax.scan"
    rows = [(title, f"{seconds:.2f}") for title, seconds in zip(titles, (first, *others))]
    print(f"Whole process, best peer ÷ auto: {min(others[2:]) / others[1]:.2f}×\n")
    print_table(("Whole process", "Seconds"), rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--runner"]:
        runner, *names = sys.argv[2:]
        budget = 0.5 if len(RUNNERS[runner]) == 1 else 0.15
        best = [
            min(measure(make(EVERY[name], dtype), budget) for make in RUNNERS[runner])
            for name, dtype in product(names, DTYPES)
        ]
        print(json.dumps(best))
    elif sys.argv[1:2] == ["--once"]:
        make = RUNNERS.get(sys.argv[2], [partial(ours, backend="auto")])[0]
        make(WORKLOADS["circles"], "float32")(1000)
    else:
        step_times(sys.argv[1:] or list(EVERY))
        whole_processes()
