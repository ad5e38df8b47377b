"""The region of interest: where a UAV may be, as a fixed cloud of points."""

import numpy as np
from scipy.special import ndtri

from beamckm_ros.control.lookup import Floats


def normal_cloud(count: int) -> Floats:
    """[count, 3] evenly spread standard normal points, in opposite pairs."""
    # Powers of this root of x⁴ = x + 1 step through a cube without clumping.
    steps = np.arange(1, count // 2 + 1)[:, None] * 1.2207440846 ** -np.arange(1.0, 4)
    half = ndtri((0.5 + steps) % 1)
    return np.asarray(np.r_[half, -half] / np.sqrt(np.mean(half**2, axis=0)))


_CLOUD = normal_cloud(32)


def region_m(position_m: Floats, sigma_m: float) -> Floats:
    """[point, 3], all equally likely."""
    return position_m + sigma_m * _CLOUD
