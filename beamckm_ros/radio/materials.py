"""What walls and ground are made of, after ITU-R P.2040, table 3."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.radio.arrays import LIGHT_MPS
from beamckm_ros.radio.compiled import inlined

THICKNESS_M = 0.3
TABLE_STEPS = 256
VACUUM_F_PER_M = 8.8541878128e-12


class Material(NamedTuple):
    """Relative permittivity a·fᵇ and conductivity c·fᵈ, with f in GHz."""

    a: float
    b: float
    c: float
    d: float
    valid_ghz: tuple[float, float]  # outside this, the value at the nearer end is used

    def _ghz(self, carrier_hz: float) -> float:
        return min(max(carrier_hz / 1e9, self.valid_ghz[0]), self.valid_ghz[1])

    def conductivity_s_per_m(self, carrier_hz: float) -> float:
        return float(self.c * self._ghz(carrier_hz) ** self.d)

    def permittivity(self, carrier_hz: float) -> complex:
        loss = self.conductivity_s_per_m(carrier_hz) / (2 * math.pi * carrier_hz * VACUUM_F_PER_M)
        return complex(self.a * self._ghz(carrier_hz) ** self.b, -loss)


CONCRETE = Material(5.24, 0.0, 0.0462, 0.7822, (1, 100))
GROUND = Material(15.0, -0.1, 0.035, 1.63, (1, 10))  # medium dry


def reflection_table(carrier_hz: float) -> NDArray[np.complex128]:
    """[(concrete, ground), (TE, TM), step]: a slab's field reflection, by cosine of incidence."""
    cosine = (np.arange(TABLE_STEPS) + 0.5) / TABLE_STEPS
    eta = np.array([[CONCRETE.permittivity(carrier_hz)], [GROUND.permittivity(carrier_hz)]])
    root = np.sqrt(eta - 1 + cosine**2)
    face = np.stack(
        [(cosine - root) / (cosine + root), (eta * cosine - root) / (eta * cosine + root)], 1
    )
    echo = np.exp(-4j * np.pi * THICKNESS_M * carrier_hz / LIGHT_MPS * root)[:, None]
    return np.asarray(face * (1 - echo) / (1 - face**2 * echo))


@inlined
def table_step(cosine: float) -> int:
    return min(int(abs(cosine) * TABLE_STEPS), TABLE_STEPS - 1)


def table_steps(cosines: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.minimum(np.abs(cosines) * TABLE_STEPS, TABLE_STEPS - 1).astype(int)
