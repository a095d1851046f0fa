import numpy as np
import pytest
from cases import A, C, model_c
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure

import tinygrad_fr as tg
from tinygrad_fr import nn


@pytest.fixture
def ax():
    return Figure().subplots()


def contour_lines(ax):
    sets = [c for c in ax.collections if isinstance(c, ContourSet) and not c.filled]
    return [(level, p.vertices) for c in sets for level, p in zip(c.levels, c.get_paths())]


@pytest.mark.parametrize("activation", [[], [nn.Sigmoid()]])
def test_the_boundary_of_a_perceptron_is_where_z_is_zero(ax, activation):
    model = nn.Sequential(nn.Linear(2, 1), *activation)
    model.load_state_dict({"0.weight": [A.w], "0.bias": [A.b]})
    assert tg.plot_decision_boundary(model, A.X, A.y, ax=ax) is ax
    points = np.vstack([vertices for _, vertices in contour_lines(ax)])
    assert len(points) > 50
    np.testing.assert_allclose(points @ A.w + A.b, 0, atol=1e-6)
    assert [len(dots.get_offsets()) for dots in ax.collections[-2:]] == [2, 1]


def test_several_classes_meet_where_their_scores_tie(ax):
    centres = np.array([[0.0, 0], [2, 0], [0, 2]])

    def scores(points):
        return -((points[:, None] - centres) ** 2).sum(-1)

    tg.plot_decision_boundary(scores, centres, np.eye(3), ax=ax, lang="fr")
    ranked = np.sort(scores(np.vstack([vertices for _, vertices in contour_lines(ax)])))
    np.testing.assert_allclose(ranked[:, -1], ranked[:, -2], atol=0.06)  # A grid cell's worth.
    assert ax.get_legend_handles_labels()[1] == ["classe 0", "classe 1", "classe 2"]


def test_the_descent_lies_over_true_contours(ax):
    path = [[2.0, 1.0], [1.0, -0.5], [0.5, 0.25]]
    tg.plot_descent(lambda w: w[0] ** 2 + 3 * w[1] ** 2, path, ax=ax, resolution=100)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), path)
    assert len(contour_lines(ax)) > 5
    for level, vertices in contour_lines(ax):
        np.testing.assert_allclose(vertices**2 @ [1, 3], level, atol=2e-3)
    assert ax.get_legend_handles_labels()[1] == ["start: 7", "step 2: 0.4375"]


@pytest.mark.parametrize("from_model", [False, True])
def test_gradient_sizes_of_case_c(ax, from_model):
    model = model_c()
    loss = nn.MSELoss()(model(C.x), C.e)
    if from_model:
        loss.backward()
    tg.plot_gradient_sizes(model if from_model else loss, ax=ax)
    inputs = [C.x, np.tanh(C.W1 @ C.x + C.B1)]
    expected = [
        np.sqrt(np.mean(np.outer(delta, [*x, 1]) ** 2))
        for delta, x in zip([C.hidden_delta, C.output_delta], inputs)
    ]
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], expected, rtol=1e-10)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0", "2"]
    assert (model[0].weight.grad is not None) == from_model


def test_names_are_not_read_as_mathematics(ax):
    tg.plot_gradient_sizes(tg.Value(1.0, r"$\oops$") * 0, ax=ax)
    ax.figure.draw_without_rendering()
    assert ax.get_xticklabels()[0].get_text() == r"$\oops$"


def test_bad_input_names_its_cause(ax):
    for message, call in [
        ("Transpose", lambda: tg.plot_decision_boundary(model_c(), A.X.T, A.y, ax=ax)),
        ("3 samples", lambda: tg.plot_decision_boundary(model_c(), A.X, [0, 1], ax=ax)),
        ("one row per sample", lambda: tg.plot_decision_boundary(np.sum, A.X, A.y, ax=ax)),
        ("row 1", lambda: tg.plot_descent(np.sum, [[0, 0], [np.nan, 0]], ax=ax)),
        ("one number", lambda: tg.plot_descent(np.square, A.X, ax=ax)),
        ("resolution", lambda: tg.plot_descent(np.sum, A.X, ax=ax, resolution=1)),
        (r"after backward\(\)", lambda: tg.plot_gradient_sizes(model_c(), ax=ax)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
