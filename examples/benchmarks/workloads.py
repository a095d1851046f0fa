"""The five training workloads, described once so that every framework does the same work."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Workload(NamedTuple):
    sizes: tuple[int, ...]
    batch: int
    hidden: str  # "Tanh" or "ReLU"
    classes: bool  # Cross-entropy with Adam; otherwise sigmoid and log loss with SGD.

    @property
    def lr(self):
        return 1e-3 if self.classes else 0.1

    def data(self, dtype):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(self.batch, self.sizes[0])).astype(dtype)
        if self.classes:
            return X, rng.integers(self.sizes[-1], size=self.batch)
        return X, rng.integers(2, size=(self.batch, self.sizes[-1])).astype(dtype)

    def weights(self, dtype):
        """(W, b) for each layer, with W of shape (out, in)."""
        rng = np.random.default_rng(1)
        return [
            tuple((rng.uniform(-1, 1, shape) / n**0.5).astype(dtype) for shape in ((m, n), m))
            for n, m in pairwise(self.sizes)
        ]

    def build(self, nn, optim, dtype, convert=lambda array: array):
        """Model, loss and optimiser, from tinygrad_fr's modules or from PyTorch's."""
        layers = []
        for W, b in self.weights(dtype):
            linear = nn.Linear(*W.shape[::-1])
            linear.weight, linear.bias = nn.Parameter(convert(W)), nn.Parameter(convert(b))
            layers += [linear, getattr(nn, self.hidden)()]
        model = nn.Sequential(*layers[:-1], *([] if self.classes else [nn.Sigmoid()]))
        loss = nn.CrossEntropyLoss() if self.classes else nn.BCELoss()
        return model, loss, (optim.Adam if self.classes else optim.SGD)


WORKLOADS = {
    "perceptron": Workload((2, 1), 100, "Tanh", classes=False),
    "xor": Workload((2, 4, 1), 4, "Tanh", classes=False),
    "circles": Workload((2, 32, 32, 1), 100, "Tanh", classes=False),
    "digits": Workload((64, 64, 10), 32, "ReLU", classes=True),
    "large": Workload((784, 256, 128, 10), 128, "ReLU", classes=True),
}

# Other shapes, to see that speed does not depend on the five above.
OTHER_SHAPES = {
    "odd": Workload((7, 13, 29, 3), 57, "Tanh", classes=True),
    "deep": Workload((5, 16, 16, 16, 16, 16, 16, 1), 64, "ReLU", classes=False),
    "batch-1": Workload((10, 20, 20, 1), 1, "Tanh", classes=False),
    "batch-10000": Workload((4, 24, 24, 1), 10_000, "Tanh", classes=False),
    "wide": Workload((100, 300, 5), 50, "ReLU", classes=True),
}


def training_step(model, loss, optimizer, X, y):
    def step():
        optimizer.zero_grad()
        value = loss(model(X), y)
        value.backward()
        optimizer.step()
        return value

    return step
