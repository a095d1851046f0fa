"""A 2-4-1 network learns XOR on the scalar engine alone: no arrays, no nn, no optimiser."""

import random

from tinygrad_fr import Value

rng = random.Random(0)
hidden = [[Value(rng.uniform(-1, 1)) for _ in range(3)] for _ in range(4)]
output = [Value(rng.uniform(-1, 1)) for _ in range(5)]
parameters = [p for neuron in (*hidden, output) for p in neuron]
patterns = {(0, 0): 0, (0, 1): 1, (1, 0): 1, (1, 1): 0}


def weighted_sum(neuron, inputs):
    bias, *weights = neuron
    return bias + sum(w * x for w, x in zip(weights, inputs))


def predict(x):
    return weighted_sum(output, [weighted_sum(neuron, x).tanh() for neuron in hidden]).sigmoid()


for _ in range(1000):
    cost = sum((predict(x) - e) ** 2 for x, e in patterns.items()) / len(patterns)
    for p in parameters:
        p.grad = 0
    cost.backward()
    for p in parameters:
        p.data -= 2 * p.grad

for x in patterns:
    print(f"{x[0]} xor {x[1]} = {predict(x):.2f}")
