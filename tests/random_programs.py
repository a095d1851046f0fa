"""Random programs run on this engine and on PyTorch. ``python random_programs.py 10000`` runs more.

A program broadcasts, reuses nodes, indexes and assigns, and mixes Values with Tensors.
"""

import sys

import numpy as np
import torch

import tinygrad_fr as tg

SHAPES = [(), (), (1,), (3,), (4,), (3, 1), (1, 4), (3, 4), (4, 3), (2, 3, 4), (2, 1, 1)]


def namesakes(name, inner=lambda x: x):
    return lambda x: getattr(np, name)(inner(x)), lambda x: getattr(torch, name)(inner(x))


# Each step is (ours, PyTorch's), kept away from the poles of its function.
UNARY = [
    *(namesakes(name) for name in ("sin", "cos", "tanh", "arctan", "abs")),
    *(namesakes(name) for name in ("negative", "square", "sign")),
    *(namesakes(name, lambda x: x * x + 0.5) for name in ("sqrt", "log", "log1p", "log2", "log10")),
    *(namesakes(name, lambda x: x.sin()) for name in ("exp", "expm1", "tan", "sinh", "cosh")),
    namesakes("reciprocal", lambda x: x * x + 0.5),
    (tg.sigmoid, torch.sigmoid),
    (tg.relu, torch.relu),
    (tg.softplus, lambda x: torch.nn.functional.softplus(x, threshold=700)),
    (lambda x: np.clip(x, -0.45, 0.85), lambda x: x.clamp(-0.45, 0.85)),
    (lambda x: 1.5 - x / 2, lambda x: 1.5 - x / 2),
]
BINARY = [
    *((getattr(np, name), getattr(torch, name)) for name in ("maximum", "minimum", "logaddexp")),
    *((f, f) for f in (lambda x, y: x + y, lambda x, y: x - y, lambda x, y: x * y)),
    *((f, f) for f in (lambda x, y: x / (y * y + 1), lambda x, y: (x * x + 0.5) ** y.tanh())),
    (lambda x, y: np.where(x > 0.1, x, y), lambda x, y: torch.where(x > 0.1, x, y)),
]
REDUCTIONS = [
    *(
        (getattr(np, name), getattr(torch, name))
        for name in ("sum", "mean", "prod", "amax", "amin")
    ),
    (tg.logsumexp, torch.logsumexp),
    (np.linalg.norm, torch.linalg.norm),
    (np.var, lambda x, **options: torch.var(x, correction=0, **options)),
]
TO_SAME_SHAPE = [
    (np.cumsum, torch.cumsum),
    (tg.softmax, torch.softmax),
    (tg.log_softmax, torch.log_softmax),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_index(rng, shape, repeats=True):
    kind = rng.integers(4)
    if kind == 0:
        mask = rng.random(shape) < 0.5
        mask.flat[0] = True
        return mask
    if kind == 1:
        return (..., rng.choice(shape[-1], rng.integers(1, shape[-1] + 1), replace=repeats))
    parts = [lambda n: int(rng.integers(-n, n)), lambda n: slice(int(rng.integers(n)), None, 2)]
    return tuple(pick(rng, [*parts, lambda n: slice(None)])(n) for n in shape[: kind - 1])


def assigned(x, index, value):
    x = x * 1
    x[index] = value
    return x


def random_step(rng, x, y):
    """A pair of functions of (x, y), or None if the step that was drawn does not suit them."""
    kind = rng.integers(12)
    if kind < 2:
        ours, theirs = pick(rng, UNARY)
        return lambda x, y: ours(x), lambda x, y: theirs(x)
    if kind < 5:
        fits = all(a == b or 1 in (a, b) for a, b in zip(x.shape[::-1], y.shape[::-1]))
        return pick(rng, BINARY) if fits else None
    if kind == 5:
        return (
            (lambda x, y: np.stack([x, y], -1), lambda x, y: torch.stack([x, y], -1))
            if x.shape == y.shape
            else None
        )
    if not x.ndim:
        return None
    axis, keepdims = int(rng.integers(-x.ndim, x.ndim)), bool(rng.integers(2))
    if kind == 6:
        ours, theirs = pick(rng, REDUCTIONS)
        return lambda x, y: ours(x, axis=axis, keepdims=keepdims), lambda x, y: theirs(
            x, dim=axis, keepdim=keepdims
        )
    if kind == 7:
        ours, theirs = pick(rng, TO_SAME_SHAPE)
        return lambda x, y: ours(x, axis), lambda x, y: theirs(x, axis)
    if kind == 8:
        index = random_index(rng, x.shape)
        return (lambda x, y: x[index],) * 2
    if kind == 9:
        # PyTorch blames every write to a repeated index, not just the one that survives.
        index = random_index(rng, x.shape, repeats=False)
        return (lambda x, y: assigned(x, index, x[index] * (y.sum() if y.ndim else y)),) * 2
    if kind == 10:
        return pick(
            rng,
            [
                (lambda x, y: x.swapaxes(0, axis),) * 2,
                (lambda x, y: x.reshape(-1, x.shape[axis]),) * 2,
                (
                    lambda x, y: np.concatenate([x, x * x], axis),
                    lambda x, y: torch.cat([x, x * x], axis),
                ),
            ],
        )
    try:
        np.empty(x.shape) @ np.zeros(y.shape)
    except ValueError:
        return None
    return (lambda x, y: x @ y,) * 2


def check(seed):
    rng = np.random.default_rng(seed)
    arrays = [rng.normal(size=pick(rng, SHAPES)) for _ in range(rng.integers(2, 5))]
    ours = [
        tg.Value(x) if not x.ndim and rng.random() < 0.7 else tg.tensor(x, True) for x in arrays
    ]
    theirs = [torch.tensor(x, requires_grad=True) for x in arrays]
    length = len(arrays) + rng.integers(3, 16)
    while len(ours) < length:
        i, j = rng.integers(len(ours), size=2)
        with np.errstate(all="ignore"):
            step = random_step(rng, ours[i], ours[j])
        if step is None:
            continue
        result, peer = step[0](ours[i], ours[j]), step[1](theirs[i], theirs[j])
        np.testing.assert_allclose(result.data, peer.detach().numpy(), rtol=1e-9, atol=1e-12)
        if result.size <= 200 and np.abs(result.data).max() < 100:
            ours.append(result)
            # The same bits on both sides, so that a tie for one is a tie for the other.
            peer = peer.clone()
            peer.data.copy_(torch.tensor(np.array(result.data)))
            theirs.append(peer)
    weights = [rng.normal(size=node.shape) for node in ours]
    sum(np.sum(w * node) for w, node in zip(weights, ours)).backward()
    sum((torch.tensor(w) * node).sum() for w, node in zip(weights, theirs)).backward()
    for leaf, peer in zip(ours[: len(arrays)], theirs):
        np.testing.assert_allclose(
            leaf.grad, peer.grad.numpy(), rtol=1e-9, atol=1e-10, equal_nan=False
        )


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        try:
            check(seed)
        except AssertionError as error:
            sys.exit(f"Program {seed} disagrees: {error}")
    print(f"{sys.argv[1]} programs agree with PyTorch.")
