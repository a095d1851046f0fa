"""The course texts' formulas hold, and each of their slips changes a number."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from cases import A, C

course = SimpleNamespace(
    **runpy.run_path(Path(__file__).parents[2] / "examples/course_formulas.py")
)

J2 = np.outer(C.output_delta, np.tanh(C.W1 @ C.x + C.B1))
RIGHT = {
    "lost_1_over_n": C.dC_dy,
    "one_term_too_many": C.C,
    "summed_too_early": A.dL_dw,
    "lost_brackets": A.L,
    "lost_sample_index": A.dL_dw,
    "previous_neuron": J2,
    "global_minimum": 0.25,  # Every output stays at ½.
    "updated_too_early": C.hidden_blame,
}


def test_every_formula_holds():
    results = dict([*course.perceptron_formulas(), *course.network_formulas()])
    assert len(results) == 23 and [name for name, holds in results.items() if not holds] == []


@pytest.mark.parametrize("name", RIGHT)
def test_a_slip_changes_the_number(name):
    printed, right = getattr(course, name)()
    np.testing.assert_allclose(right, RIGHT[name], rtol=1e-9)
    assert not np.allclose(printed, RIGHT[name], rtol=0.01)


def test_the_lost_1_over_n_is_a_factor_of_n():
    np.testing.assert_allclose(course.lost_1_over_n()[0], 2 * np.array(C.dC_dy), rtol=1e-9)


def test_adding_the_gradient_climbs():
    added, subtracted = course.gradient_added()
    assert added > 0 > subtracted


def test_the_layer_matrix_is_not_the_jacobian():
    assert course.not_a_jacobian() == ((2, 3), (2, 2, 3))
