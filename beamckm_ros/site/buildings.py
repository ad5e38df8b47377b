"""Buildings as prisms on flat ground."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

SURROUNDINGS_M = 150.0  # buildings this far outside a map still reflect into it
# A map error of 1: east and north in metres, a turn in radians, and the log of the height.
ERROR_UNITS = np.array([1.0, 1.0, np.radians(1), 0.1])

# The share of neighbours that overlap once `perturbed` has moved them, measured in six cities.
_OVERLAPPING_SHARES, _MAP_ERRORS = (0.05, 0.2, 0.32, 0.45, 0.6), (0.0, 0.35, 0.6, 1.0, 1.3)
_GUESSED_ERROR = 1.5


def following(walls: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each of `Footprints.walls`, the next one round its ring."""
    after = np.arange(1, len(walls) + 1)
    closes_ring = np.any(walls[:, 2:] != np.roll(walls[:, [0, 1, 4]], -1, axis=0), axis=1)
    closes_ring |= after == len(walls)
    after[closes_ring] = np.r_[0, after[closes_ring]][:-1]
    return after


@dataclass(frozen=True, eq=False)
class Footprints:
    """Polygons in the site's frame, each solid from the ground up to its height."""

    outlines: NDArray[np.object_]
    heights_m: NDArray[np.float64]
    guessed_share: float = 0.0  # of the heights in the file that these came from

    @classmethod
    def none(cls) -> "Footprints":
        return cls(np.empty(0, dtype=object), np.empty(0))

    @classmethod
    def repaired(cls, shapes: NDArray[np.object_], heights_m: NDArray[np.float64]) -> "Footprints":
        """Valid single polygons, outer rings anticlockwise, from any polygonal shapes."""
        valid = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
        parts, owner = shapely.get_parts(valid, return_index=True)
        solid = (shapely.area(parts) > 0) & (heights_m[owner] > 0)
        return cls(shapely.orient_polygons(parts[solid]), heights_m[owner][solid])

    def __len__(self) -> int:
        return len(self.heights_m)

    def __getitem__(self, chosen: NDArray[Any]) -> "Footprints":
        return replace(self, outlines=self.outlines[chosen], heights_m=self.heights_m[chosen])

    def around(self, bounds_m: NDArray[np.float64]) -> "Footprints":
        """Those that matter to a map over (west, south, east, north)."""
        box = shapely.box(*(bounds_m + SURROUNDINGS_M * np.array([-1, -1, 1, 1])))
        return self[shapely.intersects(box, self.outlines)]

    def perturbed(self, rng: np.random.Generator, error: float = 1.0) -> "Footprints":
        """As another survey might give them: at `error` 1, off by 1 m, 1° and 10% in height."""
        turn, east, north, stretch = error * rng.normal(size=(4, len(self)))
        return self.moved(np.c_[east, north, turn, stretch])

    def moved(self, changes: NDArray[np.float64]) -> "Footprints":
        """Each shifted, turned and stretched by its row of [building, 4], in `ERROR_UNITS`."""
        points, owner = shapely.get_coordinates(self.outlines, return_index=True)
        centres = shapely.get_coordinates(shapely.centroid(self.outlines)) @ [1, 1j]
        east, north, turn, stretch = (changes * ERROR_UNITS).T
        moved = (points @ [1, 1j] - centres[owner]) * np.exp(1j * turn)[owner]
        moved += (centres + east + 1j * north)[owner]
        outlines = shapely.set_coordinates(self.outlines.copy(), np.c_[moved.real, moved.imag])
        return Footprints(outlines, self.heights_m * np.exp(stretch))

    @property
    def guesswork(self) -> float:
        """The error of the heights that were guessed, on the scale of `perturbed`."""
        return _GUESSED_ERROR * self.guessed_share

    def misplacement(self) -> float:
        """How wrong the outlines are, on the scale of `perturbed`, from what they give away.

        Real buildings do not cut into each other, so outlines that do are misplaced. An error that
        keeps them apart, or a wrong height that is stated as a fact, goes unnoticed.
        """
        some = np.arange(0, len(self), len(self) // 400 + 1)
        one, other = shapely.STRtree(self.outlines).query(self.outlines[some], "dwithin", 1.0)
        pairs = self.outlines[np.array([some[one], other])[:, some[one] != other]][:, :10_000]
        common = shapely.intersection(*pairs)
        area_m2 = shapely.area(common)
        # More than a sliver of rounding, and not one part of a building standing on another.
        cuts_in = (area_m2 > 0.1 * shapely.length(common)) & (
            area_m2 < 0.9 * shapely.area(pairs).min(0)
        )
        share = (cuts_in.sum() + 1) / (len(cuts_in) + 5)  # with no neighbours to go by, 0.2
        return float(np.interp(share, _OVERLAPPING_SHARES, _MAP_ERRORS))

    def walls(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """[wall, (east, north, end east, end north, height)], and the building on its left."""
        rings, owner = shapely.get_rings(self.outlines, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        real = (ring[:-1] == ring[1:]) & np.any(points[:-1] != points[1:], axis=1)
        owner = owner[ring[1:]][real]
        return np.c_[points[:-1][real], points[1:][real], self.heights_m[owner]], owner

    def triangles(self) -> NDArray[np.float64]:
        """Roofs and walls as [triangle, corner, (east, north, up, building)]."""
        faces = shapely.constrained_delaunay_triangles(self.outlines)
        faces, owner = shapely.get_parts(faces, return_index=True)
        flat = shapely.get_coordinates(shapely.orient_polygons(faces)).reshape(-1, 4, 2)[:, :3]
        roofs = np.dstack([flat, np.repeat(self.heights_m[owner, None], 3, axis=1)])
        walls, wall_owner = self.walls()
        walls = np.pad(walls, ((0, 0), (0, 1)))  # column 5 is the ground's height
        corners = walls[:, [(0, 1, 5), (2, 3, 5), (2, 3, 4), (0, 1, 4)]]
        triangles = np.concatenate([roofs, corners[:, [(0, 1, 2), (0, 2, 3)]].reshape(-1, 3, 3)])
        owners = np.r_[owner, np.repeat(wall_owner, 2)]
        return np.dstack([triangles, np.repeat(owners[:, None], 3, axis=1)])

    def roof_m(self, points_m: NDArray[np.float64], margin_m: float = 0) -> NDArray[np.float64]:
        """The highest roof within a margin of each [..., (east, north)]; 0 over open ground."""
        points = shapely.points(points_m.reshape(-1, 2))
        building, point = shapely.STRtree(points).query(self.outlines, "dwithin", margin_m)
        roof_m = np.zeros(len(points))
        np.maximum.at(roof_m, point, self.heights_m[building])
        return roof_m.reshape(points_m.shape[:-1])
