"""Checks every formula of the two course texts against autograd, then shows where they slip."""

from types import SimpleNamespace

import numpy as np

import tinygrad_fr as tg
from tinygrad_fr import analytic, nn, optim
from tinygrad_fr.console import printable

# The perceptron: three samples of two inputs.
X, Y = np.array([[1, 2], [-1, 0.5], [2, -1]]), np.array([1.0, 0, 0])
W, BIAS = np.array([0.5, -0.3]), 0.1

# The multilayer perceptron: 2-3-2, tanh then sigmoid, one pattern and its target.
WEIGHTS = [
    np.array([[0.2, -0.4], [0.7, 0.1], [-0.5, 0.3]]),
    np.array([[0.6, -0.1, 0.4], [-0.3, 0.8, 0.2]]),
]
BIASES = [np.array([0.1, -0.2, 0]), np.array([0, 0.1])]
PATTERN, TARGET = np.array([1.0, 2]), np.array([1.0, 0])
ALPHA = 0.5


def perceptron():
    """The perceptron's graph, and its closed forms."""
    w, b = tg.tensor(W, True, "w"), tg.tensor(BIAS, True, "b")
    z = (X @ w + b).named("z")
    a = z.sigmoid().named("a")
    graph = SimpleNamespace(w=w, b=b, z=z, a=a, L=nn.BCELoss()(a, Y))
    return graph, analytic.perceptron(X, Y, W, BIAS)


def network(cost="mse"):
    """The network's graph, and its closed forms."""
    W1, W2 = (tg.tensor(weights, True, f"W{k}") for k, weights in enumerate(WEIGHTS, 1))
    B1, B2 = (tg.tensor(biases, True, f"B{k}") for k, biases in enumerate(BIASES, 1))
    o1 = (W1 @ PATTERN + B1).named("o1")
    y1 = o1.tanh().named("y1")
    o2 = (W2 @ y1 + B2).named("o2")
    y2 = o2.sigmoid().named("y2")
    C = {"mse": nn.MSELoss(), "mae": nn.L1Loss()}[cost](y2, TARGET)
    graph = SimpleNamespace(W1=W1, W2=W2, B1=B1, B2=B2, o1=o1, y1=y1, o2=o2, y2=y2, C=C)
    return graph, analytic.network(PATTERN, TARGET, WEIGHTS, BIASES, ["tanh", "sigmoid"], cost)


def equal(first, second):
    return np.allclose(first, second, rtol=1e-12, atol=0)


def after_one_step(loss, parameter):
    loss.backward()
    optim.SGD([parameter], lr=ALPHA).step()
    return parameter.data


def perceptron_formulas():
    g, f = perceptron()
    yield "z = w₁x₁ + w₂x₂ + b", equal(g.z.data, f.z)
    yield "a = 1 / (1 + exp(−z))", equal(g.a.data, f.a)
    yield (
        "L = −(1/m) Σ [y log a + (1 − y) log(1 − a)]",
        equal(g.L.item(), analytic.log_loss(f.a, Y)),
    )
    yield "∂L/∂a = (a − y) / (m a(1 − a))", tg.compare(g.L, {"a": f.dL_da}).ok
    yield "∂a/∂z = a(1 − a)", tg.compare(g.a.sum(), {"z": f.da_dz}).ok
    yield "∂z/∂w = x, ∂z/∂b = 1", all(tg.compare(z, {"w": x, "b": 1}) for z, x in zip(g.z, f.dz_dw))
    yield "∂L/∂w = (1/m) Σ (a − y) x", tg.compare(g.L, {"w": f.dL_dw}).ok
    yield "∂L/∂b = (1/m) Σ (a − y)", tg.compare(g.L, {"b": f.dL_db}).ok
    yield "W ← W − α ∂L/∂W", equal(after_one_step(g.L, g.w), analytic.descend(W, f.dL_dw, ALPHA))


def network_formulas():
    g, (cost, (first, last)) = network()
    mae, (mae_cost, (_, mae_last)) = network("mae")
    yield "o = Wx + B, y = σ(o)", equal(g.o2.data, last.o) and equal(g.y2.data, last.y)
    yield "MSE = (1/n) Σ (y − e)²", equal(g.C.item(), cost)
    yield "MAE = (1/n) Σ |y − e|", equal(mae.C.item(), mae_cost)
    yield "MSE: ∂C/∂y = 2(y − e)/n", tg.compare(g.C, {"y2": last.dC_dy}).ok
    yield "MAE: ∂C/∂y = sign(y − e)/n", tg.compare(mae.C, {"y2": mae_last.dC_dy}).ok
    yield "sigmoid: ∂y/∂o = y(1 − y)", tg.compare(g.y2.sum(), {"o2": last.dy_do}).ok
    yield "tanh: ∂y/∂o = 1 − y²", tg.compare(g.y1.sum(), {"o1": first.dy_do}).ok
    yield "∂o/∂w = the previous layer's output", tg.compare(g.o2.sum(), {"W2": [first.y] * 2}).ok
    yield "δ = ∂C/∂y × ∂y/∂o", tg.compare(g.C, {"o1": first.delta, "o2": last.delta}).ok
    yield "blame passed back = Σ w δ", tg.compare(g.C, {"y1": last.dC_dx}).ok
    yield "J = ∂C/∂W = ∂o/∂w × δ", tg.compare(g.C, {"W1": first.dC_dW, "W2": last.dC_dW}).ok
    yield "∂C/∂B = δ", tg.compare(g.C, {"B1": first.dC_dB, "B2": last.dC_dB}).ok
    descended = analytic.descend(WEIGHTS[0], first.dC_dW, ALPHA)
    yield "θ ← θ − α∇C", equal(after_one_step(g.C, g.W1), descended)
    yield "stop when ∇C vanishes", _stops_at_the_minimum_only()


def _stops_at_the_minimum_only():
    slope = tg.grad(lambda y: nn.MSELoss()(y, TARGET))
    at_minimum, elsewhere = (analytic.has_settled([slope(y)], 1e-9) for y in (TARGET, PATTERN))
    return at_minimum and not elsewhere


# Each slip gives what the text says, then what is right, which comes from the engine.


def lost_1_over_n():
    """∂C/∂y = 2(y − e) loses the 1/n of the mean squared error."""
    g, (_, (_, last)) = network()
    return 2 * (last.y - TARGET), tg.gradients(g.C, g.y2)


def one_term_too_many():
    """A sum from i = 0 to n has n + 1 terms, so two outputs get divided by n = 1."""
    g, (_, (_, last)) = network()
    n = len(TARGET) - 1
    return sum((last.y[i] - TARGET[i]) ** 2 for i in range(n + 1)) / n, g.C.item()


def summed_too_early():
    """∂L/∂a is one number per sample. Summed first, it spoils ∂L/∂w."""
    g, f = perceptron()
    return f.dL_da.sum() * f.da_dz @ X, tg.gradients(g.L, g.w)


def lost_brackets():
    """Without brackets, the minus sign and the 1/m only reach the first term of L."""
    g, f = perceptron()
    return -np.mean(Y * np.log(f.a)) + np.sum((1 - Y) * np.log(1 - f.a)), g.L.item()


def lost_sample_index():
    """Without its sample index, x₁ reads as the same number for every sample."""
    g, f = perceptron()
    return np.mean(f.a - Y) * X[0], tg.gradients(g.L, g.w)


def gradient_added():
    """Adding the gradient, as the prose says, raises L. Here is the change in L after a step."""
    g, f = perceptron()
    climbed, descended = W + ALPHA * f.dL_dw, after_one_step(g.L, g.w)
    return tuple(analytic.perceptron(X, Y, w, BIAS).loss - f.loss for w in (climbed, descended))


def previous_neuron():
    """In ∂o/∂w = yᵢ₋₁, i − 1 is the previous layer. Read as the previous neuron, it spoils J."""
    g, (_, (first, last)) = network()
    return np.outer(last.delta, np.roll(first.y, 1)), tg.gradients(g.C, g.W2)


def global_minimum():
    """Descent need not reach the lowest cost, 0. Here is that of XOR, trained from zero weights."""
    inputs, targets = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 1), nn.Sigmoid())
    model.load_state_dict({name: 0 * value for name, value in model.state_dict().items()})
    optimizer = optim.SGD(model.parameters(), lr=ALPHA)
    for _ in range(100):
        optimizer.zero_grad()
        cost = nn.MSELoss()(model(inputs), targets)
        cost.backward()
        optimizer.step()
    return 0.0, cost.item()


def updated_too_early():
    """Blame must go back through the old weights, though step 6 changes them before step 7."""
    g, (_, (_, last)) = network()
    updated = analytic.descend(WEIGHTS[1], last.dC_dW, ALPHA)
    return analytic.blame_passed_back(last.delta, updated), tg.gradients(g.C, g.y1)


def not_a_jacobian():
    """J is a gradient, laid out like W. The layer's Jacobian ∂y/∂W has another shape."""
    _, (_, (first, last)) = network()
    jacobian = tg.jacobian(lambda W2: tg.sigmoid(W2 @ first.y + BIASES[1]))(WEIGHTS[1])
    return last.dC_dW.shape, jacobian.shape


SLIPS = [
    *(lost_1_over_n, one_term_too_many, summed_too_early, lost_brackets, lost_sample_index),
    *(gradient_added, previous_neuron, global_minimum, updated_too_early, not_a_jacobian),
]


def main():
    texts = {"The perceptron": perceptron_formulas, "The multilayer perceptron": network_formulas}
    all_hold = True
    for title, formulas in texts.items():
        print(title)
        for formula, holds in formulas():
            print(printable(f"  {'✓' if holds else '✗'} {formula}"))
            all_hold &= holds
        print()

    print("Where the texts slip")
    for slip in SLIPS:
        printed, right = (np.round(numbers, 4).tolist() for numbers in slip())
        print(printable(f"  {slip.__doc__}\n    as printed: {printed}\n    right:      {right}"))

    print("\nWhat tg.compare says to someone who copied the first slip:\n")
    print(printable(tg.compare(network()[0].C, {"dy2": lost_1_over_n()[0]})["y2"].message))
    if not all_hold:
        raise SystemExit("A formula disagrees with autograd.")


if __name__ == "__main__":
    main()
