"""Check a backward pass written by hand, read the diagnosis, and check the corrected one.

Run it with ``--fr`` for French. To check your own code, replace ``loss`` and ``backward``.
"""

import sys

import numpy as np

import tinygrad_fr as tg


def forward(p, X):
    A1 = np.tanh(p["W1"].dot(X) + p["b1"])
    A2 = 1 / (1 + np.exp(-(p["W2"].dot(A1) + p["b2"])))
    return A1, A2


def loss(p, X, y):
    _, A2 = forward(p, X)
    return -np.mean(y * np.log(A2) + (1 - y) * np.log(1 - A2))


def first_attempt(p, X, y):
    """Three mistakes hide in here."""
    m = y.shape[1]
    A1, A2 = forward(p, X)
    dZ2 = A2 - y
    dZ1 = p["W2"].T.dot(dZ2) * (1 - A1)
    return {
        "dW2": dZ2.dot(A1.T),
        "db2": dZ2 / m,
        "dW1": dZ1.dot(X.T) / m,
        "db1": dZ1.sum(axis=1, keepdims=True) / m,
    }


def backward(p, X, y):
    m = y.shape[1]
    A1, A2 = forward(p, X)
    dZ2 = A2 - y
    dZ1 = p["W2"].T.dot(dZ2) * (1 - A1**2)
    return {
        "dW2": dZ2.dot(A1.T) / m,
        "db2": dZ2.sum(axis=1, keepdims=True) / m,
        "dW1": dZ1.dot(X.T) / m,
        "db1": dZ1.sum(axis=1, keepdims=True) / m,
    }


if __name__ == "__main__":
    tg.set_language("fr" if "--fr" in sys.argv else "en")
    random = np.random.default_rng(0)
    X = random.normal(size=(2, 10))  # One column per sample.
    y = (X[:1] * X[1:] > 0).astype(float)
    shapes = {"W1": (4, 2), "b1": (4, 1), "W2": (1, 4), "b2": (1, 1)}
    p = {name: random.normal(size=shape) for name, shape in shapes.items()}

    # gradcheck takes the NumPy functions as they are.
    print(tg.gradcheck(loss, p, X, y, analytic=first_attempt, argnums=0), end="\n\n\n")

    # compare takes a loss that was computed from tensors, and the gradients as numbers.
    tensors = {name: tg.tensor(value, requires_grad=True, name=name) for name, value in p.items()}
    report = tg.compare(loss(tensors, X, y), backward(p, X, y))
    print(report)
    report.raise_if_wrong()
