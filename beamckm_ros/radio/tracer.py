"""Ray tracing with Sionna RT, keeping each cell's power apart by direction of departure.

Importing this module starts Sionna; call `sionna_check.require_sionna` first.
"""

import math
from typing import Any

# Sionna comes first: it selects Mitsuba's variant.
import sionna.rt as rt  # isort: skip
import drjit as dr
import mitsuba as mi
import numpy as np
import shapely
from numba import njit
from numpy.typing import NDArray

from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.materials import CONCRETE, GROUND, THICKNESS_M, Material
from beamckm_ros.radio.paths import (
    PATHS,
    Antenna,
    Paths,
    Sums,
    departure,
    empty_sums,
    gather,
    strongest,
)
from beamckm_ros.site import Station
from beamckm_ros.site.buildings import Footprints

RAYS = 4_000_000
_EDGE_RAYS_PER_RAY = 3  # diffraction is the noisier part, and its rays cost less
_CROSSINGS_PER_RAY = 2 + _EDGE_RAYS_PER_RAY  # a ray can pass the plane down, and up again


def build_scene(footprints: Footprints, carrier_hz: float) -> rt.Scene:
    """Concrete prisms on dry ground."""
    scene = rt.load_scene()
    ground = 50_000.0 * np.array([[(-1, -1, 0), (1, -1, 0), (0, 1, 0)]])
    if len(footprints):
        ground *= np.abs(shapely.total_bounds(footprints.outlines)).max() / 5000
        scene.edit(add=_scene_object("buildings", footprints.triangles(), CONCRETE, carrier_hz))
    scene.edit(add=_scene_object("ground", ground, GROUND, carrier_hz))
    return scene


def _scene_object(
    name: str, triangles: NDArray[np.float64], material: Material, carrier_hz: float
) -> rt.SceneObject:
    # Sionna diffracts only at edges whose faces share vertices, and only within one building.
    corners = triangles.reshape(-1, triangles.shape[-1])
    vertices, faces = np.unique(corners, axis=0, return_inverse=True)
    mesh = mi.Mesh(name, len(vertices), len(triangles))
    parameters = mi.traverse(mesh)
    parameters["vertex_positions"] = vertices[:, :3].astype(np.float32).ravel()
    parameters["faces"] = faces.astype(np.uint32).ravel()
    parameters.update()
    surface = rt.RadioMaterial(
        f"{name}-material",
        thickness=THICKNESS_M,
        relative_permittivity=material.permittivity(carrier_hz).real,
        conductivity=material.conductivity_s_per_m(carrier_hz),
    )
    return rt.SceneObject(mi_mesh=mesh, name=name, radio_material=surface)


class _RayRecorder(rt.RadioMapSolver):
    """Records each ray that crosses the plane, where Sionna's solver would only sum them."""

    def __init__(self, rays: int) -> None:
        super().__init__()
        self._capacity = _CROSSINGS_PER_RAY * rays

    def _synthetic_array_weighting(self, scene: rt.Scene, k_tx: mi.Vector3f, *rest: Any) -> Any:
        self._departure = mi.Vector3f(k_tx)
        return super()._synthetic_array_weighting(scene, k_tx, *rest)

    def _shoot_and_bounce(self, scene: rt.Scene, radio_map: rt.PlanarRadioMap, *rest: Any) -> Any:
        self._count = dr.zeros(mi.UInt, 1)
        self._columns = [dr.empty(mi.Float, self._capacity) for _ in range(5)]
        self._plane, radio_map.add_paths = radio_map, self._record
        return super()._shoot_and_bounce(scene, radio_map, *rest)

    def _evaluate_first_order_diffraction(self, *arguments: Any) -> None:
        *before, rays, wedges, lit_region = arguments
        rays *= _EDGE_RAYS_PER_RAY
        self._sampler.seed(0, rays)
        super()._evaluate_first_order_diffraction(*before, rays, wedges, lit_region)

    def _record(
        self, fields: Any, _weights: Any, hit: Any, direction: Any, _tx: Any, active: Any,
        diffracted_paths: bool, solid_angle: Any = None, *diffraction: Any,
    ) -> None:  # fmt: skip
        if diffracted_paths:
            source, wedges, point, samples, angle = diffraction
            area = self._plane._diffraction_integration_weight(
                wedges, source, point, direction, hit
            )
            area *= wedges.length * angle / samples
        else:
            area = solid_angle / dr.abs(direction.z)
        power = dr.squared_norm(fields[0]) * area * self._plane._normalization_factor
        row = dr.scatter_inc(self._count, mi.UInt(0), active)
        values = (mi.Float(self._plane._local_to_cell_ind(hit.uv)), power, *self._departure)
        for column, value in zip(self._columns, values, strict=True):
            dr.scatter(column, value, row, active & (row < self._capacity))

    def crossings(self) -> NDArray[np.float32]:
        """[(cell, power, east, north, up of the departure), crossing] of the last run."""
        count = min(self._count[0], self._capacity)
        return np.stack([column.numpy()[:count] for column in self._columns])


@njit(cache=True)
def _gather_crossings(sums: Sums, crossings: NDArray[np.float32], antenna: Antenna) -> None:
    for ray in range(crossings.shape[1]):
        cell, power, east, north, above = crossings[:, ray]
        if math.isfinite(power):
            gain, left, up = departure(antenna, east, north, above)
            gather(sums, int(cell), power * gain, left, up, 0.0)


def trace_paths(
    scene: rt.Scene,
    station: Station,
    grid: Grid,
    carrier_hz: float,
    rays: int = RAYS,
    count: int = PATHS,
) -> Paths:
    """[layer, north, east, count, 4], from up to three reflections or one diffraction."""
    scene.frequency = carrier_hz
    scene.tx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")
    yaw, pitch = np.radians([90 - station.heading_deg, -station.tilt_deg]).tolist()
    scene.remove("station")
    scene.add(rt.Transmitter("station", station.position_m.tolist(), orientation=[yaw, pitch, 0]))
    low_m, high_m = grid.bounds_m.reshape(2, 2)
    recorder, layers = _RayRecorder(rays), []
    for up_m in grid.heights_m.tolist():
        # No ray crosses the plane that it starts in, so that one is traced just above the station.
        clear_m = max(up_m, station.position.up_m + 0.5)
        plane_m = clear_m if abs(up_m - station.position.up_m) < 0.5 else up_m
        recorder(
            scene, center=[*((low_m + high_m) / 2).tolist(), plane_m], orientation=[0, 0, 0],
            size=(high_m - low_m - grid.cell_m / 2).tolist(), cell_size=[grid.cell_m] * 2,
            samples_per_tx=rays, max_depth=3, refraction=False, diffraction=True,
        )  # fmt: skip
        sums = empty_sums(grid.rows * grid.columns)
        _gather_crossings(sums, recorder.crossings(), Antenna.of(station))
        layers.append(strongest(sums, station.array, count))
    return np.reshape(layers, (*grid.shape, count, 4))
