"""How often tg.compare, tg.gradcheck and their peers judge the corpus of mistakes rightly.

python examples/benchmarks/mistakes.py [--seed 0] [--repeats 25] [--right 1000] [--no-peers]
"""

import argparse
import re
from collections import Counter

import numpy as np
from mistakes_corpus import MISTAKES, corpus

import tinygrad_fr as tg


def with_compare(answer):
    exercise = answer.exercise
    nodes = {name: tg.tensor(value, True, name) for name, value in exercise.parameters.items()}
    with np.errstate(all="ignore"):
        return tg.compare(exercise.loss(nodes), answer.gradients())


def with_gradcheck(answer):
    return tg.gradcheck(answer.exercise.loss, answer.exercise.parameters, analytic=answer.gradients)


def is_diagnosed(answer, report):
    """Whether the report points at the right layer, and gives exactly the right causes there."""
    causes = set(answer.mistake.causes.split())
    if report.ok or int(report.first_wrong[1:]) != answer.layer:
        return False
    verdict = report[report.first_wrong]
    if "activation_derivative" in causes:  # The message has to name that layer too.
        named = re.search(r"layers? ([\d, ]+)", verdict.message)
        if not named or str(answer.layer) not in re.findall(r"\d+", named[1]):
            return False
    return set(verdict.causes) == causes


def in_float64(answer):
    """Both peers ask for float64, so they get it even where the learner used float32."""
    answer = type(answer)(answer.exercise.astype(np.float64), answer.steps, answer.where)
    return answer, answer.exercise.parameters


def torch_accepts(answer):
    import torch

    answer, parameters = in_float64(answer)

    def named(tensors):
        return {name: tensor.detach().numpy() for name, tensor in zip(parameters, tensors)}

    class Learner(torch.autograd.Function):
        @staticmethod
        def forward(context, *tensors):
            context.save_for_backward(*tensors)
            return torch.tensor(answer.exercise.loss(named(tensors)))

        @staticmethod
        def backward(context, blame):
            found = answer.gradients(named(context.saved_tensors))
            # A flat vector is reshaped for it, since tg.compare lets that pass too.
            gradients = [_like(found["d" + name], value) for name, value in parameters.items()]
            return tuple(blame * torch.tensor(gradient) for gradient in gradients)

    tensors = [torch.tensor(value.copy(), requires_grad=True) for value in parameters.values()]
    try:
        return torch.autograd.gradcheck(Learner.apply, tensors, raise_exception=False)
    except RuntimeError:  # A shape that it cannot broadcast.
        return False


def _like(gradient, value):
    gradient = np.array(gradient)
    return (
        gradient.reshape(value.shape)
        if gradient.squeeze().shape == value.squeeze().shape
        else gradient
    )


def scipy_error(answer):
    """What check_grad returns, relative to the gradient's norm. It gives no verdict of its own."""
    from scipy.optimize import check_grad

    answer, parameters = in_float64(answer)
    ends = np.cumsum([value.size for value in parameters.values()])

    def named(vector):
        parts = zip(parameters.items(), np.split(vector, ends[:-1]))
        return {name: part.reshape(value.shape) for (name, value), part in parts}

    def gradient(vector):
        found = answer.gradients(named(vector))
        return np.concatenate([np.ravel(found["d" + name]) for name in parameters])

    start = np.concatenate([value.ravel() for value in parameters.values()])
    try:
        error = check_grad(lambda vector: answer.exercise.loss(named(vector)), gradient, start)
    except ValueError:  # The gradient has another length.
        return np.inf
    return error / (np.linalg.norm(gradient(start)) or 1)


def row(tool, rejected, diagnosed, alarms):
    print(f"{tool:<48}{rejected:>10}{diagnosed:>18}{alarms:>14}")


def show_peers(wrong, right):
    missed = Counter(answer.mistake.name for answer in wrong if torch_accepts(answer))
    alarms = sum(not torch_accepts(answer) for answer in right)
    row("torch.autograd.gradcheck", len(wrong) - missed.total(), "–", alarms)

    errors = [np.array([scipy_error(answer) for answer in group]) for group in (wrong, right)]
    # With hindsight, the threshold that makes the fewest wrong calls on this very corpus.
    limits = 10.0 ** np.arange(-9, 0, 0.25)
    limit = min(limits, key=lambda x: np.sum(errors[0] <= x) + np.sum(~(errors[1] <= x)))
    rejected, alarms = (np.sum(~(group <= limit)) for group in errors)
    row(f"scipy.optimize.check_grad, relative ≤ {limit:.0e}", rejected, "–", alarms)
    print("\nAccepted by torch:", dict(missed))
    accepted = (answer for answer, error in zip(wrong, errors[0]) if error <= limit)
    print("Accepted by scipy:", dict(Counter(answer.mistake.name for answer in accepted)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=25, help="networks for each mistake")
    parser.add_argument("--right", type=int, default=1000, help="right derivations")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    wrong, right = corpus(options.seed, options.repeats, options.right)
    print(f"{len(MISTAKES)} mistakes, {len(wrong)} wrong derivations, {len(right)} right ones\n")
    row("", "rejected", "cause and layer", "false alarms")
    misses = {}
    for tool, check in {"tg.compare": with_compare, "tg.gradcheck": with_gradcheck}.items():
        reports = [(answer, check(answer)) for answer in wrong]
        misses[tool] = Counter(
            a.mistake.name for a, report in reports if not is_diagnosed(a, report)
        )
        rejected = sum(not report.ok for _, report in reports)
        alarms = sum(not check(answer).ok for answer in right)
        row(tool, rejected, len(wrong) - misses[tool].total(), alarms)
    if not options.no_peers:
        with np.errstate(all="ignore"):
            show_peers(wrong, right)
    for tool, missed in misses.items():
        print(f"Given another cause or layer by {tool}:", dict(missed))


if __name__ == "__main__":
    main()
