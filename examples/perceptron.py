"""Trains the course's perceptron, compares autograd with the closed form, and draws the graph."""

import tinygrad_fr as tg
from tinygrad_fr import Value, nn, optim

# Train on two clouds of points.
tg.manual_seed(0)
X, y = tg.datasets.blobs(100)
model = nn.Sequential(nn.Linear(2, 1), nn.Sigmoid())
log_loss = nn.BCELoss()
history = tg.fit(model, X, y, log_loss, optim.SGD(model.parameters(), lr=0.1), epochs=100)
accuracy = ((model(X) > 0.5) == y).mean()
print(f"Loss {history.loss[0]:.3f} -> {history.loss[-1]:.3f}, accuracy {accuracy:.0%}\n")

# Autograd beside dL/dw = (1/m) sum (a - y) x and dL/db = (1/m) sum (a - y).
neuron = model[0]
loss = log_loss(model(X), y)
loss.backward()
closed = tg.analytic.perceptron(X, y, neuron.weight.data, neuron.bias.data)
print(f"{'':8}{'autograd':>20}{'closed form':>20}")
for name, found, derived in zip(
    ("dL/dw1", "dL/dw2", "dL/db"),
    (*neuron.weight.grad[0], *neuron.bias.grad),
    (*closed.dL_dw[0], closed.dL_db),
):
    print(f"{name:8}{found:20.15f}{derived:20.15f}")
report = tg.compare(loss, {"0.weight": closed.dL_dw, "0.bias": [closed.dL_db]})
print(f"\n{report}\n")
report.raise_if_wrong()

# The trained neuron on one sample, number by number.
x1, x2 = (Value(x, f"x{i}", requires_grad=False) for i, x in enumerate(X[0], 1))
w1, w2 = (Value(w, f"w{i}") for i, w in enumerate(neuron.weight.data[0], 1))
z = (w1 * x1 + w2 * x2 + Value(neuron.bias.item(), "b")).named("z")
L = log_loss(z.sigmoid().named("a"), Value(y[0], "y", requires_grad=False)).named("L")
print(tg.explain(L, wrt=w1))
tg.draw(L, "perceptron.svg")
print("\nThe graph is in perceptron.svg.")
