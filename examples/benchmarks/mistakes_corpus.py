"""Random networks, backpropagation as learners write it in NumPy, and the mistakes they make.

Nothing here uses tinygrad_fr. A mistake replaces one step of the right derivation, so its label
is true by construction. The choice of mistakes is a model's, not a sample of real homework.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def softmax(z, axis):
    exponentials = np.exp(z - np.max(z, axis=axis, keepdims=True))
    return exponentials / np.sum(exponentials, axis=axis, keepdims=True)


ACTIVATIONS = {
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(0, z),
    "leaky": lambda z: np.where(z > 0, z, 0.1 * z),
    "linear": lambda z: z,
}
DERIVATIVES = {
    "sigmoid": lambda z, a: a * (1 - a),
    "tanh": lambda z, a: 1 - a**2,
    "relu": lambda z, a: z > 0,
    "leaky": lambda z, a: np.where(z > 0, 1, 0.1).astype(z.dtype),
    "linear": lambda z, a: 1,
}
# The activation of the last layer, and the cost after it.
HEADS = [
    ("sigmoid", "log"),
    ("softmax", "categorical"),
    ("sigmoid", "mse"),
    ("linear", "mse"),
    ("tanh", "half_sse"),
    ("linear", "mae"),
]


@dataclass
class Exercise:
    """A network and its data. With ``rows``, X is m × n and Z = X·W + b; else Z = W·X + b."""

    rows: bool
    activations: list[str]
    cost: str
    X: np.ndarray
    Y: np.ndarray
    parameters: dict[str, np.ndarray]
    penalty: float
    guard: float  # The ε inside the logs.

    @property
    def sample_axis(self):
        return 0 if self.rows else 1

    @property
    def m(self):
        return self.X.shape[self.sample_axis]

    @property
    def n(self):
        return self.Y.shape[1 - self.sample_axis]

    @property
    def depth(self):
        return len(self.activations)

    def astype(self, dtype):
        parameters = {name: value.astype(dtype) for name, value in self.parameters.items()}
        return replace(self, X=self.X.astype(dtype), Y=self.Y.astype(dtype), parameters=parameters)

    def forward(self, parameters):
        Z, A = [None], [self.X]
        for k, kind in enumerate(self.activations, 1):
            W, b = parameters[f"W{k}"], parameters[f"b{k}"]
            Z.append(np.dot(A[-1], W) + b if self.rows else np.dot(W, A[-1]) + b)
            is_softmax = kind == "softmax"
            A.append(softmax(Z[k], 1 - self.sample_axis) if is_softmax else ACTIVATIONS[kind](Z[k]))
        return Z, A

    def loss(self, parameters):
        A, Y, m, eps = self.forward(parameters)[1][-1], self.Y, self.m, self.guard
        if self.cost == "log":
            loss = -1 / m * np.sum(Y * np.log(A + eps) + (1 - Y) * np.log(1 - A + eps))
        elif self.cost == "categorical":
            loss = -np.sum(Y * np.log(A + eps)) / m
        elif self.cost == "half_sse":
            loss = np.sum((Y - A) ** 2) / (2 * m)
        else:
            loss = np.mean((A - Y) ** 2 if self.cost == "mse" else np.abs(A - Y))
        for k in range(1, self.depth + 1) if self.penalty else ():
            loss = loss + self.penalty / 2 * np.sum(parameters[f"W{k}"] ** 2)
        return loss


def random_exercise(random, spread=1.0):
    """1 to 4 layers, 1 to 6 neurons wide, 3 to 12 samples. A large ``spread`` saturates it."""
    last, cost = HEADS[random.integers(len(HEADS))]
    hidden = random.choice(["sigmoid", "tanh", "relu", "leaky"], random.integers(0, 4)).tolist()
    outputs = random.integers(2 if last == "softmax" else 1, 5)
    widths = [*random.integers(2, 7, len(hidden) + 1), outputs]
    m, rows = random.integers(3, 13), bool(random.integers(2))
    X = random.normal(size=(m, widths[0]))
    if cost == "categorical":
        Y = np.eye(outputs)[random.integers(outputs, size=m)]
    else:
        Y = (
            random.integers(2, size=(m, outputs))
            if last == "sigmoid"
            else random.normal(size=(m, outputs))
        )
    arrays = {}
    for k, (before, after) in enumerate(pairwise(widths), 1):
        arrays[f"W{k}"] = spread * random.normal(size=(before, after)) / np.sqrt(before)
        arrays[f"b{k}"] = random.normal(size=(1, after)) / 2
    if not rows:
        X, Y, arrays = X.T, Y.T, {name: array.T for name, array in arrays.items()}
    penalty, guard = random.choice([0, 0, 0, 0.1]).item(), random.choice([0, 0, 1e-15, 1e-8]).item()
    exercise = Exercise(rows, [*hidden, last], cost, X, Y, arrays, penalty, guard)
    return exercise.astype(np.float32 if random.random() < 0.25 else np.float64)


@dataclass
class Layer:
    """What a learner has at hand in one layer. Each method is one line of the backward pass."""

    e: Exercise
    kind: str
    W: np.ndarray
    before: np.ndarray
    Z: np.ndarray
    A: np.ndarray
    is_last: bool

    def dA(self):
        """∂L/∂A in the last layer, times m: courses divide by m at the end."""
        A, Y, n = self.A, self.e.Y, self.e.n
        return {"mse": 2 * (A - Y) / n, "half_sse": A - Y, "mae": np.sign(A - Y) / n}[self.e.cost]

    def dZ(self, dA):
        if self.is_last and self.e.cost in ("log", "categorical"):
            return self.A - self.e.Y
        return (self.dA() if self.is_last else dA) * DERIVATIVES[self.kind](self.Z, self.A)

    def product(self, dZ):
        return np.dot(self.before.T, dZ) if self.e.rows else np.dot(dZ, self.before.T)

    def dW(self, dZ):
        return self.product(dZ) / self.e.m + self.e.penalty * self.W

    def db(self, dZ):
        return np.sum(dZ, axis=self.e.sample_axis, keepdims=True) / self.e.m

    def back(self, dZ):
        return np.dot(dZ, self.W.T) if self.e.rows else np.dot(self.W.T, dZ)


def layers_of(e, parameters):
    Z, A = e.forward(parameters)
    return {
        k: Layer(e, kind, parameters[f"W{k}"], A[k - 1], Z[k], A[k], k == e.depth)
        for k, kind in enumerate(e.activations, 1)
    }


def backward(e, parameters, steps=None, where=()):
    """The gradients by name. In the layers ``where``, ``steps`` replace the methods of Layer."""
    gradients, dA = {}, None
    for k, layer in reversed(layers_of(e, parameters).items()):
        step = {**vars(Layer), **(steps if k in where else {})}
        dZ = step["dZ"](layer, dA)
        gradients[f"dW{k}"], gradients[f"db{k}"] = step["dW"](layer, dZ), step["db"](layer, dZ)
        dA = step["back"](layer, dZ)
    return gradients


@dataclass
class Mistake:
    name: str
    causes: str  # Separated by spaces.
    steps: dict[str, Callable]
    fits: Callable[[Layer], bool] = lambda s: True  # Whether it can be made in this layer.
    everywhere: bool = False  # Whether it is always made in every layer that it fits.
    spread: float = 1.0
    shows_in: int = 0  # −1 if only the layer before gets it wrong.


def _hidden(*kinds):
    return lambda s: not s.is_last and s.kind in kinds


def _last(*costs):
    return lambda s: s.is_last and s.e.cost in costs


def _slope(formula):
    return {"dZ": lambda s, dA: dA * formula(s.Z, s.A)}


def _log_slope(s):
    return -(s.e.Y / s.A - (1 - s.e.Y) / (1 - s.A))


def _sigmoid_prime(x):
    return sigmoid(x) * (1 - sigmoid(x))


_NO_MEAN = {"dW": lambda s, dZ: s.dW(dZ * s.e.m), "db": lambda s, dZ: s.db(dZ * s.e.m)}
_ACTIVATION, _LOSS = "activation_derivative", "loss_derivative"
_ANY_HIDDEN = _hidden("sigmoid", "tanh", "relu", "leaky")

# fmt: off
MISTAKES = [
    Mistake("Y − A for A − Y", "sign", {"dZ": lambda s, dA: -s.dZ(dA)},
            lambda s: s.is_last),
    Mistake("the descent's minus put in dW", "sign", {"dW": lambda s, dZ: -s.dW(dZ)}),
    Mistake("1/m forgotten", "factor", _NO_MEAN, everywhere=True),
    Mistake("1/m forgotten in db", "factor", {"db": _NO_MEAN["db"]}),
    Mistake("1/m applied twice", "factor", {"dZ": lambda s, dA: s.dZ(dA) / s.e.m},
            lambda s: s.is_last),
    Mistake("1/m forgotten in dW and its penalty", "factor", {"dW": lambda s, dZ: s.dW(dZ) * s.e.m},
            lambda s: s.e.penalty > 0),
    Mistake("divided by the wrong side of Y", "factor",
            {"db": lambda s, dZ: s.db(dZ) * s.e.m / s.e.n}),
    Mistake("the course's 2(y − e)", "factor", {"dZ": lambda s, dA: s.dZ(dA) * s.e.n},
            _last("mse")),
    Mistake("the square's 2 forgotten", "factor", {"dZ": lambda s, dA: s.dZ(dA) / 2},
            _last("mse")),
    Mistake("the ½ of the cost forgotten", "factor", {"dZ": lambda s, dA: s.dZ(dA) * 2},
            _last("half_sse")),
    Mistake("the learning rate put in dW", "factor", {"dW": lambda s, dZ: 0.01 * s.dW(dZ)}),
    Mistake("dW transposed", "transposed", {"dW": lambda s, dZ: s.dW(dZ).T},
            lambda s: min(s.W.shape) > 1),
    Mistake("a square dW transposed", "transposed", {"dW": lambda s, dZ: s.dW(dZ).T},
            lambda s: s.W.shape[0] == s.W.shape[1]),
    Mistake("blame passed back through W, not Wᵀ", "transposed",
            {"back": lambda s, dZ: np.dot(dZ, s.W) if s.e.rows else np.dot(s.W, dZ)},
            lambda s: s.W.shape[0] == s.W.shape[1] and s.before is not s.e.X, shows_in=-1),
    Mistake("db not summed", "not_summed", {"db": lambda s, dZ: dZ / s.e.m}),
    Mistake("db = dZ", "not_summed factor", {"db": lambda s, dZ: dZ}),
    Mistake("db summed over the wrong axis", "not_summed",
            {"db": lambda s, dZ: np.sum(dZ, axis=1 - s.e.sample_axis, keepdims=True) / s.e.m}),
    Mistake("db summed over everything", "not_summed", {"db": lambda s, dZ: np.sum(dZ) / s.e.m}),
    Mistake("dW from the layer's own output", "shape",
            {"dW": lambda s, dZ: (s.A.T @ dZ if s.e.rows else dZ @ s.A.T) / s.e.m},
            lambda s: s.W.shape[0] != s.W.shape[1] and s.A.size > s.e.m),
    Mistake("dW flattened", "shape", {"dW": lambda s, dZ: s.dW(dZ).ravel()},
            lambda s: min(s.W.shape) > 1),
    Mistake("activation's derivative left out", _ACTIVATION, _slope(lambda z, a: 1), _ANY_HIDDEN),
    Mistake("output's derivative left out", _ACTIVATION, {"dZ": lambda s, dA: s.dA()},
            lambda s: _last("mse", "half_sse")(s) and s.kind != "linear"),
    Mistake("dZ = dA after the log loss", _ACTIVATION, {"dZ": lambda s, dA: _log_slope(s)},
            _last("log")),
    Mistake("σ′(A) for σ′(Z)", _ACTIVATION, _slope(lambda z, a: _sigmoid_prime(a)),
            _hidden("sigmoid")),
    Mistake("tanh′(A) for tanh′(Z)", _ACTIVATION, _slope(lambda z, a: 1 - np.tanh(a) ** 2),
            _hidden("tanh")),
    Mistake("Z(1 − Z) for A(1 − A)", _ACTIVATION, _slope(lambda z, a: z * (1 - z)),
            _hidden("sigmoid")),
    Mistake("1 − A for 1 − A²", _ACTIVATION, _slope(lambda z, a: 1 - a), _hidden("tanh")),
    Mistake("σ′ after another activation", _ACTIVATION, _slope(lambda z, a: a * (1 - a)),
            _hidden("tanh", "relu", "leaky")),
    Mistake("tanh′ after a sigmoid", _ACTIVATION, _slope(lambda z, a: 1 - a**2),
            _hidden("sigmoid")),
    Mistake("ReLU′ after a leaky ReLU", _ACTIVATION, _slope(lambda z, a: z > 0), _hidden("leaky")),
    Mistake("ReLU for ReLU′", _ACTIVATION, _slope(lambda z, a: np.maximum(0, z)), _hidden("relu")),
    Mistake("σ′ on a linear output", _ACTIVATION,
            {"dZ": lambda s, dA: s.dA() * _sigmoid_prime(s.Z)},
            lambda s: s.kind == "linear"),
    Mistake("MSE's derivative with the log loss", _LOSS,
            {"dZ": lambda s, dA: 2 * (s.A - s.e.Y) * s.A * (1 - s.A)}, _last("log")),
    Mistake("σ′ applied again to A − Y", _LOSS,
            {"dZ": lambda s, dA: (s.A - s.e.Y) * s.A * (1 - s.A)}, _last("log", "categorical")),
    Mistake("the log loss's A − Y with MSE", _LOSS, {"dZ": lambda s, dA: (s.A - s.e.Y) / s.e.n},
            lambda s: _last("mse")(s) and s.kind == "sigmoid"),
    Mistake("MSE's derivative with MAE", _LOSS, {"dZ": lambda s, dA: 2 * (s.A - s.e.Y) / s.e.n},
            _last("mae")),
    Mistake("derivative left out, and 1/m forgotten", f"{_ACTIVATION} factor",
            {**_slope(lambda z, a: 1), **_NO_MEAN}, _ANY_HIDDEN, everywhere=True),
    Mistake("1 − A for 1 − A², and the sign", f"{_ACTIVATION} sign", _slope(lambda z, a: a - 1),
            lambda s: _hidden("tanh")(s) and s.e.activations.count("tanh") == 1),
    Mistake("0/0 at a saturated output", "not_finite",
            {"dZ": lambda s, dA: _log_slope(s) * s.A * (1 - s.A)},
            lambda s: _last("log")(s) and np.any(s.A == 1), spread=30),
    Mistake("weights updated before blame is passed back", "unknown",
            {"back": lambda s, dZ: replace(s, W=s.W - 0.5 * s.dW(dZ)).back(dZ)},
            lambda s: s.before is not s.e.X and s.A.size > s.e.m, shows_in=-1),
    Mistake("penalty forgotten", "unknown", {"dW": lambda s, dZ: s.product(dZ) / s.e.m},
            lambda s: s.e.penalty > 0),
    Mistake("only the last sample counted", "unknown",
            {"db": lambda s, dZ: np.take(dZ, [-1], s.e.sample_axis) / s.e.m},
            lambda s: s.A.size > 2 * s.e.m),
]

# Other ways to be right.
STYLES = [
    {},
    {"db": lambda s, dZ: np.mean(dZ, axis=s.e.sample_axis)},
    {"dW": lambda s, dZ: s.product(dZ / s.e.m) + s.e.penalty * s.W},
    {"dZ": lambda s, dA: dA / np.cosh(s.Z) ** 2 if _hidden("tanh")(s) else s.dZ(dA)},
    {"dZ": lambda s, dA: dA * _sigmoid_prime(s.Z) if _hidden("sigmoid")(s) else s.dZ(dA)},
    {"dZ": lambda s, dA: dA * (s.Z >= 0) if _hidden("relu")(s) else s.dZ(dA)},
]
# fmt: on


@dataclass
class Answer:
    """One learner's derivation for one exercise."""

    exercise: Exercise
    steps: dict[str, Callable]
    where: list[int]
    mistake: Mistake | None = None
    saturated: bool = False

    def gradients(self, parameters=None):
        with np.errstate(all="ignore"):
            parameters = parameters or self.exercise.parameters
            return backward(self.exercise, parameters, self.steps, self.where)

    @property
    def layer(self):
        """The wrong layer nearest the loss."""
        return max(self.where) + self.mistake.shows_in


def right_answer(random):
    spread = random.choice([1, 1, 1, 0.01, 5, 30])
    exercise, style = random_exercise(random, spread), STYLES[random.integers(len(STYLES))]
    return Answer(exercise, style, range(exercise.depth + 1), saturated=spread > 1)


def wrong_answer(random, mistake):
    """Draws exercises until the mistake fits one, and changes its layer's gradient by 1%."""
    while True:
        exercise = random_exercise(random, mistake.spread)
        with np.errstate(all="ignore"):
            layers = layers_of(exercise, exercise.parameters)
        where = [k for k, layer in layers.items() if mistake.fits(layer)]
        if not where:
            continue
        if not mistake.everywhere and random.random() < 0.5:
            where = [int(random.choice(where))]
        answer = Answer(exercise, mistake.steps, where, mistake)
        wrong, right = answer.gradients(), Answer(exercise, {}, []).gradients()
        if any(
            _differ(wrong[key], right[key]) for key in (f"dW{answer.layer}", f"db{answer.layer}")
        ):
            return answer


def _differ(wrong, right):
    if np.squeeze(wrong).shape != np.squeeze(right).shape:
        return True
    return not np.max(abs(np.squeeze(wrong) - np.squeeze(right))) <= np.max(abs(right)) / 100


def corpus(seed, repeats, right):
    """``repeats`` wrong answers for each mistake, and ``right`` right ones."""
    random = np.random.default_rng(seed)
    wrong = [wrong_answer(random, mistake) for mistake in MISTAKES for _ in range(repeats)]
    return wrong, [right_answer(random) for _ in range(right)]
