"""XOR and circles, which no single neuron can learn, with the course's multilayer perceptron."""

import tinygrad_fr as tg
from tinygrad_fr import nn, optim

for name, (X, e), hidden in (
    ("XOR", tg.datasets.xor(), 4),
    ("Circles", tg.datasets.circles(200), 16),
):
    tg.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, hidden), nn.Tanh(), nn.Linear(hidden, 1), nn.Sigmoid())
    cost = nn.MSELoss()
    history = tg.fit(model, X, e, cost, optim.SGD(model.parameters(), lr=2), epochs=2000)
    accuracy = ((model(X) > 0.5) == e).mean()
    print(f"{name}: cost {history.loss[0]:.3f} -> {history.loss[-1]:.4f}, accuracy {accuracy:.0%}")

    weights, biases = [layer.weight for layer in model[::2]], [layer.bias for layer in model[::2]]
    closed = tg.analytic.network(
        X, e, [W.data for W in weights], [B.data for B in biases], ["tanh", "sigmoid"]
    )
    derived = [layer.dC_dW for layer in closed.layers] + [layer.dC_dB for layer in closed.layers]
    report = tg.compare(cost(model(X), e), derived, wrt=weights + biases)
    print(f"{report}\n")
    report.raise_if_wrong()

    tg.draw(cost(model(X), e), f"{name.lower()}.svg")
