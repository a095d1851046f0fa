"""What is displayed is read back as a learner would read it, and checked against SymPy."""

import operator
import random
import re

import numpy as np
import pytest
import sympy

import tinygrad_fr as tg
from tinygrad_fr import Value, nn

UNARY = [
    operator.neg,
    np.sin,
    np.tanh,
    tg.sigmoid,
    lambda x: x**2,
    lambda x: 0.3 * x,
    lambda x: 1 - x,
    lambda x: x / -3,
    lambda x: np.sqrt(2 + np.cos(x)),
    lambda x: np.log(1.5 + np.sin(x)),
    lambda x: np.exp(-np.tanh(x)) ** -1.5,
]
BINARY = [operator.add, operator.sub, operator.mul, lambda x, y: x / (2 + np.sin(y))]

FUNCTIONS = {"σ": lambda x: 1 / (1 + sympy.exp(-x)), "√": sympy.sqrt} | {
    name: getattr(sympy, name) for name in ("sin", "cos", "tanh", "exp", "log")
}
TOKEN = re.compile("|".join([*FUNCTIONS, r"\d+\.?\d*", r"[A-Za-z]\d*", r"\S"]))
OPERATORS = {"−": "-", "×": "*", "·": "*", "^": "**", "²": "**2", "³": "**3"}


def read(text):
    """A displayed formula as a SymPy expression. Two things side by side are multiplied."""
    code, after_operand = "", False
    for token in TOKEN.findall(re.sub(r"√([a-z]\d*)", r"√(\1)", text)):
        starts_operand = (token[0].isalnum() and token not in "²³") or token in "(√"
        code += "*" * (after_operand and starts_operand)
        if token in FUNCTIONS:
            code += f"FUNCTIONS[{token!r}]"
        elif token[0].isalpha():
            code += f"sympy.Symbol({token!r})"
        else:
            code += OPERATORS.get(token) or (f"sympy.S({token})" if token[0].isdigit() else token)
        after_operand = token not in FUNCTIONS and (token[0].isalnum() or token == ")")
    return eval(code)


def random_graph(seed):
    """A root, and its named nodes. Nodes are reused, and about a third of them have a name."""
    rng = random.Random(seed)
    nodes = [Value(rng.uniform(-1.5, 1.5), name) for name in ("x", "y", "w1")]
    for n in range(14):
        last = nodes[-1]
        if rng.random() < 0.5:
            node = rng.choice(UNARY)(last)
        else:
            node = rng.choice(BINARY)(*rng.sample([last, rng.choice(nodes)], 2))
        nodes.append(node.named(f"h{n}") if rng.random() < 0.3 else node)
    return nodes[-1].named("L"), {node.name: node for node in nodes if node.name}


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_with_shared_nodes(seed):
    root, named = random_graph(seed)
    explanation = tg.explain(root)
    root.backward()

    # The displayed definitions alone must rebuild the forward pass.
    values = {sympy.Symbol(name): node.data for name, node in named.items() if node.is_leaf}
    definitions = re.findall(r"^(\w+) = (.+) = (\S+)$", str(explanation), re.MULTILINE)
    for name, formula, shown in reversed(definitions):
        value = values[sympy.Symbol(name)] = float(read(formula).xreplace(values))
        assert float(shown.replace("−", "-")) == pytest.approx(value, rel=5e-4, abs=1e-12)
    assert values[sympy.Symbol("L")] == pytest.approx(root.data)

    formulas = {name: read(formula) for name, formula, _ in definitions}
    blames = {"L": 1.0}
    for step in explanation.steps:
        if step.kind == "sum":
            assert step.passed == pytest.approx(sum(step.shares))
            assert step.passed == pytest.approx(blames[step.target])
            continue
        slope = float(formulas[step.source].diff(sympy.Symbol(step.target)).xreplace(values))
        assert step.local == pytest.approx(slope)
        if step.formula is not None:
            assert float(read(step.formula).xreplace(values)) == pytest.approx(slope)
        assert step.received == pytest.approx(blames[step.source])
        assert step.passed == pytest.approx(step.received * slope)
        blames[step.target] = blames.get(step.target, 0) + step.passed
    for name in blames.keys() & named.keys():
        assert blames[name] == pytest.approx(named[name].grad)


@pytest.mark.parametrize("seed", range(8))
def test_formula_agrees_with_the_numbers_on_random_graphs(seed):
    root, named = random_graph(seed)
    values = {sympy.Symbol(name): node.data for name, node in named.items()}
    derivative = tg.formula(root, named["w1"]).xreplace(values)
    assert float(derivative) == pytest.approx(tg.gradients(root, named["w1"]))


@pytest.mark.parametrize(
    ("build", "rule"),
    [
        (lambda A, u, v: A @ v, "δvᵀ"),
        (lambda A, u, v: u @ A, "uδᵀ"),
        (lambda A, u, v: A.T @ u, "uδᵀ"),
        (lambda A, u, v: A.sum(0), "δ"),
        (lambda A, u, v: A.mean(), "1/6"),
        (lambda A, u, v: (A @ v).mean(), "[1/2 …] vᵀ"),
        (
            lambda A, u, v: u[0].named("k") * (A.max() + v).sum(),
            "(Σ k) [A = max(A)]/(Σ [A = max(A)])",
        ),
        (lambda A, u, v: A[:, 1], "scatter(δ → [:, 1])"),
        (lambda A, u, v: A.relu(), "[f > 0]"),
        (lambda A, u, v: A ** A.detach().named("B"), "B ⊙ A^(B − 1)"),
        (lambda A, u, v: tg.softmax(A), "f ⊙ (δ − Σ (δ ⊙ f))"),
        (lambda A, u, v: nn.MSELoss()(A, np.eye(2, 3)), "(A − e)/3"),
        (lambda A, u, v: nn.L1Loss()(A, np.eye(2, 3)), "sign(A − e)/6"),
        (lambda A, u, v: nn.CrossEntropyLoss()(A, [0, 2]), "(softmax(A) − [y = [0, 1, 2]])/2"),
    ],
)
def test_rules_of_array_ops(build, rule):
    A = tg.tensor([[1.0, 2, 3], [4, 5, 6]], True, "A")
    u, v = tg.tensor([1.0, 2], name="u"), tg.tensor([1.0, 2, 3], name="v")
    assert [step.formula for step in tg.explain(build(A, u, v).named("f")).steps] == [rule]
