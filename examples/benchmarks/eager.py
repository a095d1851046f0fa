"""The eager engine beside PyTorch, micrograd and HIPS autograd."""

import compileall
import gc
import json
import random
import sys
import tracemalloc
from importlib.util import find_spec
from itertools import product

import numpy as np
from timing import best_of_rounds, print_table, process_seconds, seconds_per_call
from workloads import WORKLOADS, training_step

CASES = list(product(WORKLOADS, ("float32", "float64")))


def our_steps():
    from tinygrad_fr import nn, optim

    times = []
    for name, dtype in CASES:
        work = WORKLOADS[name]
        model, loss, make = work.build(nn, optim, dtype)
        optimizer = make(model.parameters(), lr=work.lr)
        times.append(seconds_per_call(training_step(model, loss, optimizer, *work.data(dtype))))
    return times


def torch_steps():
    import torch

    def one(work, dtype, threads):
        torch.set_num_threads(threads)
        model, loss, make = work.build(torch.nn, torch.optim, dtype, torch.from_numpy)
        optimizer = make(model.parameters(), lr=work.lr)
        data = map(torch.from_numpy, work.data(dtype))
        return seconds_per_call(training_step(model, loss, optimizer, *data))

    return [min(one(WORKLOADS[name], dtype, n) for n in (1, 2)) for name, dtype in CASES]


def scalar_step(Value, samples):
    """A step of a 2-16-16-1 network: about 680 nodes a sample."""
    rng = random.Random(0)
    layers = [
        [([Value(rng.uniform(-1, 1)) for _ in range(n)], Value(0.0)) for _ in range(m)]
        for n, m in ((2, 16), (16, 16), (16, 1))
    ]
    parameters = [p for layer in layers for weights, bias in layer for p in (*weights, bias)]
    points = [([rng.gauss(0, 1), rng.gauss(0, 1)], rng.choice((-1, 1))) for _ in range(samples)]

    def step():
        losses = []
        for point, label in points:
            h = [Value(x) for x in point]
            for layer in layers:
                h = [sum((w * x for w, x in zip(weights, h)), bias) for weights, bias in layer]
                h = h if layer is layers[-1] else [o.relu() for o in h]
            losses.append((1 + -label * h[0]).relu())
        loss = sum(losses) * (1 / len(losses))
        for p in parameters:
            p.grad = 0
        loss.backward()
        for p in parameters:
            p.data -= 0.01 * p.grad

    return step


def scalar_figures(Value):
    """Seconds for a small graph and for a large one, and peak bytes for the small one."""
    small, large = scalar_step(Value, 44), scalar_step(Value, 440)
    seconds = (
        seconds_per_call(lambda: [small() for _ in range(3)]) / 3,
        seconds_per_call(large, rounds=3),
    )
    gc.collect()
    tracemalloc.start()
    small()
    return *seconds, tracemalloc.get_traced_memory()[1]


def gradient_call(grad, np_):
    X, y = WORKLOADS["perceptron"].data("float64")
    y = y.ravel()

    def loss(w):
        a = 1 / (1 + np_.exp(-np_.dot(X, w)))
        return -np_.mean(y * np_.log(a) + (1 - y) * np_.log(1 - a))

    gradient, w = grad(loss), np.array([0.5, -0.3])
    return seconds_per_call(lambda: gradient(w))


def measure(what):
    if what == "steps":
        return our_steps()
    if what == "grad":
        import tinygrad_fr as tg

        return gradient_call(tg.grad, np)
    if what == "torch":
        return torch_steps()
    if what == "autograd":
        import autograd

        return gradient_call(autograd.grad, autograd.numpy)
    if what == "micrograd":
        from micrograd.engine import Value
    else:
        from tinygrad_fr import Value
    return scalar_figures(Value)


def row(name, ours, peer, theirs, unit, scale):
    shown = [f"{figure * scale:,.1f} {unit}" for figure in (ours, theirs)]
    return name, shown[0], f"{peer}: {shown[1]}", f"{theirs / ours:.2f}×"


def main():
    parts = "steps", "torch", "grad", "autograd", "values", "micrograd"
    steps, torch, gradient, autograd, values, micrograd = best_of_rounds(__file__, list(zip(parts)))
    # As pip does on installing. NumPy's modules are compiled already.
    compileall.compile_dir(find_spec("tinygrad_fr").submodule_search_locations[0], quiet=1)
    imports = process_seconds(
        ["-c", "from tinygrad_fr import Tensor, Value, grad, nn, optim"],
        ["-c", "import numpy"],
        rounds=21,
    )
    rows = [
        row(f"{name}, {dtype}", ours, "PyTorch", theirs, "µs", 1e6)
        for (name, dtype), ours, theirs in zip(CASES, steps, torch)
    ]
    rows += [
        row("`Value` step, 30,000 nodes", values[0], "micrograd", micrograd[0], "ms", 1e3),
        row("`Value` step, 300,000 nodes", values[1], "micrograd", micrograd[1], "ms", 1e3),
        row("`Value` peak memory, 30,000 nodes", values[2], "micrograd", micrograd[2], "MB", 1e-6),
        row("`tg.grad` call", gradient, "HIPS autograd", autograd, "µs", 1e6),
        row("import, whole process", imports[0], "NumPy alone", imports[1], "ms", 1e3),
    ]
    print_table(("Workload", "tinygrad_fr", "Peer", "Peer ÷ ours"), rows)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1]))) if sys.argv[1:] else main()
