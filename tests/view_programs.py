"""Random programs of views, copies and writes, which run on NumPy's arrays and on tensors alike.

``python tests/view_programs.py 10000`` holds that many against NumPy.
"""

import sys

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_fr as tg

SHAPES = [(6,), (3, 4), (4, 4), (2, 3, 2), (1, 5), ()]
LAYOUTS = {
    "C": lambda x: np.array(x, order="C"),
    "Fortran": lambda x: np.array(x, order="F"),
    "strided": lambda x: np.stack([x, x], -1)[..., 0],
    "gaps between rows": lambda x: np.stack([x, x], min(x.ndim, 1))[
        (slice(None),) * min(x.ndim, 1) + (0, ...)
    ],
    "reversed": lambda x: np.array(np.flip(x))[(slice(None, None, -1),) * x.ndim + (...,)],
}


def basic_index(rng, shape):
    parts = []
    for length in shape[: rng.integers(len(shape) + 1)]:
        start, stop = sorted(rng.choice(length + 1, 2, replace=False))
        slices = [f"{start}:{stop}", ":", "::-1", "::2", f"{start}:", "None, :"]
        element = str(rng.integers(-length, length))
        parts.append(element if rng.random() < 0.3 else rng.choice(slices))
    return ", ".join(parts) or "..."


def any_index(rng, shape):
    if not shape or rng.random() < 0.7:
        return basic_index(rng, shape)
    if rng.random() < 0.3:
        return f"np.array({(np.arange(np.prod(shape)).reshape(shape) % 3 == 0).tolist()})"
    axis = rng.integers(len(shape))
    return ":, " * axis + str(rng.integers(shape[axis], size=3).tolist())


def derived(rng, a, shape):
    size = int(np.prod(shape))
    rows = rng.choice([n for n in range(1, size + 1) if size % n == 0])
    forms = [
        *(f"{a}[{any_index(rng, shape)}]" for _ in range(6)),
        *(f"{a}.T", f"{a}.reshape(-1)", f"{a}.reshape({rows}, -1)", f"{a}.ravel()", a),
        *(f"{a}.squeeze()", f"np.expand_dims({a}, 0)", f"np.broadcast_to({a}, (2, *{shape}))"),
        *(f"{a}.flatten()", f"{a}.copy()", f"{a}.astype(float)", f"{a} * 1.5", f"np.sin({a})"),
        *(f"{a}.sum()", f"{a}.T.reshape(-1)"),
    ]
    if shape:
        forms += [f"np.copy({a})", f"{a}.swapaxes(0, -1)", f"np.concatenate([{a}, {a}])"]
        forms += [f"np.flip({a})", f"np.moveaxis({a}, 0, -1)", f"np.array_split({a}, 2)[0]"]
        forms += [f"np.roll({a}, 1, 0)", f"np.atleast_2d({a})", f"np.take({a}, [0, 0], -1)"]
    if len(shape) > 1:
        forms += [f"np.diagonal({a})", f"{a}.sum(0)", f"np.rot90({a})"]
    return rng.choice(forms)


def statement(rng, names, number):
    """A line that may or may not be valid for the arrays in ``names``."""
    a, b = rng.choice(list(names), 2)
    shape, kind = names[a].shape, rng.random()
    if kind < 0.45:
        return f"v{number} = {derived(rng, a, shape)}"
    if kind < 0.52 and len(names) > 2:
        return f"del {a}"
    target = f"{a}[{any_index(rng, shape)}]" if rng.random() < 0.7 else a
    part = f"{b}[{any_index(rng, names[b].shape)}]"
    values = [b, part, part, f"np.cos({part})", f"{b}.mean()", "0.5", f"np.sin({target})"]
    value = rng.choice(values)
    operator = rng.choice(["=", "=", "+=", "-=", "*="] if "[" in target else ["+=", "-=", "*="])
    if operator == "=" and np.shares_memory(names[a], names[b]):
        value = f"np.copy({value})"  # NumPy does not always protect such a write from itself.
    return f"{target} {operator} {value}"


def program(seed, layout):
    """The source of ``f(x)``, and its argument. It is built by running it on NumPy."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0.5, 1.2, SHAPES[seed % len(SHAPES)])
    names, lines = {"x": layout(x)}, []
    while len(lines) < 14:
        line = statement(rng, names, len(lines))
        try:
            exec(line, {"np": np}, names)
        except (ValueError, TypeError, IndexError):
            continue
        lines.append(line)
    terms = [f"np.sum(np.sin({a}) * weights({a}.shape))" for a in names]
    lines.append(f"return {' + '.join(terms)}")
    return "def f(x):\n    " + "\n    ".join(lines), x


def weights(shape):
    return np.cos(np.arange(np.prod(shape))).reshape(shape)


def check(seed, layout):
    source, x = program(seed, layout)
    scope = {"np": np, "weights": weights}
    exec(source, scope)
    f, argument = scope["f"], layout(x)
    value, gradient = tg.value_and_grad(f)(argument)
    assert_array_equal(argument, x)
    assert_allclose(value, f(layout(x)), rtol=1e-11, atol=1e-11, err_msg=source)

    # A step along the imaginary axis gives NumPy's own slope, with no rounding to allow for.
    slope = np.zeros(x.shape)
    exec(source.replace("astype(float)", "astype(complex)"), scope)
    for position in np.ndindex(x.shape):
        moved = np.array(x, complex)
        moved[position] += 1e-30j
        slope[position] = scope["f"](layout(moved)).imag * 1e30
    assert_allclose(gradient, slope, rtol=1e-9, atol=1e-9, err_msg=source)

    # The rules of views and writes must record themselves too.
    tracked = tg.tensor(0.0, True)
    again = tg.grad(lambda x: f(x) * np.exp(tracked))(argument)
    assert_allclose(getattr(again, "data", again), slope, rtol=1e-9, atol=1e-9, err_msg=source)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        check(seed, list(LAYOUTS.values())[seed % len(LAYOUTS)])
    print("All agree.")
