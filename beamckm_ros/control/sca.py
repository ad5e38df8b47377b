"""Successive convex approximation of the beam: the one update rule of both modes."""

import math
from typing import Any, Protocol

import numpy as np
from numba import njit
from numba.extending import overload, register_jitable

from beamckm_ros.control.rate import Ensemble, rate_and_gradient
from beamckm_ros.radio.arrays import Weights

FIRST_STEP = 4.0  # μ₀, as a length in the ball of beams: the gradient is scaled to 1
STEP_DECAY = 0.97  # η
BACKTRACKS = 3


class Objective(Protocol):
    def __call__(self, weights: Weights) -> tuple[float, Weights]:
        """A beam's rate, and its gradient ∂rate/∂w*."""


def _evaluate(objective: Objective, weights: Weights) -> tuple[float, Weights]:
    return objective(weights)


@overload(_evaluate)
def _evaluate_compiled(objective, weights) -> Any:  # type: ignore[no-untyped-def]
    return lambda objective, weights: rate_and_gradient(objective, weights)


@register_jitable
def _length(vector: Weights) -> float:
    return math.sqrt(sum([value.real**2 + value.imag**2 for value in vector]))


@register_jitable
def project(weights: Weights) -> Weights:
    """Onto the power ball, and turned so that the first element is real."""
    turn = weights[0].conjugate() / abs(weights[0]) if weights[0] != 0 else 1 + 0j
    return np.asarray(weights * (turn / max(_length(weights), 1.0)))


@register_jitable
def ascend(
    objective: Any, start: Weights, iterations: int, tolerance: float
) -> tuple[Weights, float]:
    """The beam and its rate after projected gradient steps, none of which lowers the rate.

    Stops early once a step adds less than `tolerance` of the rate. Called from Python, `objective`
    is any `Objective`; in compiled code it is an `Ensemble`.
    """
    weights, step = project(start), FIRST_STEP
    rate, gradient = _evaluate(objective, weights)
    for _ in range(iterations):
        steepness, before = _length(gradient), rate
        if not steepness > 0:
            break
        for _ in range(BACKTRACKS):
            trial = project(weights + step / steepness * gradient)
            trial_rate, trial_gradient = _evaluate(objective, trial)
            if trial_rate > rate:
                weights, rate, gradient = trial, trial_rate, trial_gradient
                break
            step /= 4
        if rate - before <= tolerance * rate:
            break
        step *= STEP_DECAY
    return weights, rate


@njit(cache=True)
def ascend_field(
    ensemble: Ensemble, starts: Weights, iterations: int, tolerance: float
) -> tuple[Weights, float]:
    """`ascend` on the compiled map, from the best of the [start, element] beams."""
    best, best_rate = 0, -1.0
    for start in range(len(starts)):
        rate = rate_and_gradient(ensemble, starts[start])[0]
        if rate > best_rate:
            best, best_rate = start, rate
    return ascend(ensemble, starts[best], iterations, tolerance)
