"""How long the checks take on a 784-256-128-10 classifier, with and without mistakes to name."""

from functools import partial

import numpy as np
from mistakes import with_compare, with_gradcheck
from mistakes_corpus import MISTAKES, Answer, Exercise
from timing import print_table, seconds_per_call


def classifier(samples):
    random = np.random.default_rng(0)
    parameters = {}
    for k, (before, after) in enumerate([(784, 256), (256, 128), (128, 10)], 1):
        parameters[f"W{k}"] = random.normal(size=(before, after)) / np.sqrt(before)
        parameters[f"b{k}"] = np.zeros((1, after))
    X, Y = random.random((samples, 784)), np.eye(10)[random.integers(10, size=samples)]
    return Exercise(True, ["relu", "tanh", "softmax"], "categorical", X, Y, parameters, 0, 0)


if __name__ == "__main__":
    steps = {mistake.name: mistake.steps for mistake in MISTAKES}
    cases = {
        "right": {},
        "a faulty rule and a factor": steps["derivative left out, and 1/m forgotten"],
        "no known cause": steps["weights updated before blame is passed back"],
    }
    rows = []
    for samples in (64, 640):
        for case, slipped in cases.items():
            answer = Answer(classifier(samples), slipped, where=[1, 2])
            calls = [partial(check, answer) for check in (with_compare, with_gradcheck)]
            times = [f"{seconds_per_call(call, rounds=3):.2f} s" for call in calls]
            rows.append([samples, case, *times])
    print_table(["Samples", "Gradients", "compare", "gradcheck"], rows)
