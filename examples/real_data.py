"""The course's two models on real data, scored on a quarter of the samples that they never saw.

Both sets come with scikit-learn (pip install scikit-learn), from the UCI repository: the Wisconsin
diagnostic breast cancer data of Wolberg, Street and Mangasarian, and the handwritten digits of
Alpaydin and Kaynak.
"""

from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split

import tinygrad_fr as tg
from tinygrad_fr import nn, optim


def split(load):
    X, y = load(return_X_y=True)
    return train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)


tg.manual_seed(0)

X, X_test, y, y_test = split(load_breast_cancer)
X, X_test = ((part - X.mean(0)) / X.std(0) for part in (X, X_test))
model = nn.Sequential(nn.Linear(30, 1), nn.Sigmoid())
tg.fit(model, X, y, nn.BCELoss(), optim.SGD(model.parameters(), lr=0.1), epochs=1000)
accuracy = ((model(X_test).ravel() > 0.5) == y_test).mean()
print(f"Breast cancer, perceptron: {accuracy:.1%} of {len(y_test)} held-out samples")

closed = tg.analytic.perceptron(X, y, model[0].weight.data, model[0].bias.data)
report = tg.compare(nn.BCELoss()(model(X), y), {"0.weight": closed.dL_dw, "0.bias": [closed.dL_db]})
print(f"{report}\n")
report.raise_if_wrong()

X, X_test, y, y_test = split(load_digits)
model = nn.Sequential(nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 10))
optimizer = optim.Adam(model.parameters(), lr=0.003)
tg.fit(model, X / 16, y, nn.CrossEntropyLoss(), optimizer, epochs=50, batch_size=32)
accuracy = (model(X_test / 16).argmax(1) == y_test).mean()
print(f"Digits, 64-64-10 network: {accuracy:.1%} of {len(y_test)} held-out samples")
