"""Where a UAV is and where it is going, filtered from its reports."""

import math

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.control.decisions import Report

TOP_SPEED_MPS = 100.0
POSITION_TAU_S = 0.06
VELOCITY_TAU_S = 0.25
LONGEST_GAP_S = 2.0
DRIFT_MPS = 3.0  # how fast doubt grows without a pose


class Motion:
    """An alpha-beta filter. A jump or a gap restarts it, and so makes no false velocity."""

    def __init__(self, report: Report) -> None:
        self.time_s, self.sigma_m = float(report.time_s), float(report.sigma_m)
        self.position_m = np.array(report.position_m, float)
        self.velocity_mps = np.zeros(3)
        self.update(report)

    def update(self, report: Report) -> None:
        elapsed_s = report.time_s - self.time_s
        expected_m = self.position_m + elapsed_s * self.velocity_mps
        surprise_m = report.position_m - expected_m
        plausible_m = TOP_SPEED_MPS * elapsed_s + 5 * report.sigma_m
        if 0 < elapsed_s < LONGEST_GAP_S and math.hypot(*surprise_m.tolist()) < plausible_m:
            self.position_m = expected_m - math.expm1(-elapsed_s / POSITION_TAU_S) * surprise_m
            self.velocity_mps = self.velocity_mps + surprise_m / (VELOCITY_TAU_S + elapsed_s)
        else:
            self.position_m = np.array(report.position_m, float)
            self.velocity_mps = self.velocity_mps * (elapsed_s == 0)
        if report.velocity_mps is not None:
            self.velocity_mps = np.array(report.velocity_mps, float)
        self.time_s, self.sigma_m = float(report.time_s), float(report.sigma_m)

    def guess(self, time_s: float) -> tuple[NDArray[np.float64], float]:
        """Position and its error after a silence. The UAV is not assumed to fly on for ever."""
        silence_s = max(time_s - self.time_s, 0.0)
        position_m = self.position_m + min(silence_s, LONGEST_GAP_S) * self.velocity_mps
        return position_m, self.sigma_m + DRIFT_MPS * min(silence_s, 5 * LONGEST_GAP_S)
