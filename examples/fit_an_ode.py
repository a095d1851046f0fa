"""Fits the rates of an epidemic model to noisy counts, with SciPy and tg.jacobian.

The model is ordinary NumPy, stepped in a loop. Nothing in it knows that it is differentiated.
"""

import numpy as np
from scipy.optimize import least_squares

import tinygrad_fr as tg

DAYS, STEP = 60, 0.5
START = np.array([0.99, 0.01, 0.0])  # Susceptible, infected and recovered.


def change(state, contact, recovery):
    susceptible, infected, _ = state
    infections, recoveries = contact * susceptible * infected, recovery * infected
    return np.array([-infections, infections - recoveries, recoveries])


def simulate(rates):
    """The midpoint method. One row for each day."""
    states = np.zeros((int(DAYS / STEP) + 1, 3))
    states[0] = START
    for t in range(len(states) - 1):
        midpoint = states[t] + STEP / 2 * change(states[t], *rates)
        states[t + 1] = states[t] + STEP * change(midpoint, *rates)
    return states[:: int(1 / STEP)]


def residuals(rates, counts):
    return simulate(rates)[:, 1] - counts


def main():
    truth = np.array([0.35, 0.1])
    counts = simulate(truth)[:, 1] + np.random.default_rng(0).normal(0, 0.005, DAYS + 1)

    fit = least_squares(residuals, [0.6, 0.3], jac=tg.jacobian(residuals), args=(counts,))

    variance = np.sum(fit.fun**2) / (len(counts) - len(truth))
    errors = np.sqrt(np.diag(variance * np.linalg.inv(fit.jac.T @ fit.jac)))
    for name, found, error, true in zip(("contact", "recovery"), fit.x, errors, truth):
        print(f"{name} rate: {found:.4f} +/- {error:.4f} (true value {true})")


if __name__ == "__main__":
    main()
