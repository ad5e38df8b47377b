"""A site, its links and its map as standard markers, in the frame `map`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from matplotlib import colormaps
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from beamckm_ros.control.protocol.messages import Beam
from beamckm_ros.evaluation.charts import station_colour
from beamckm_ros.evaluation.coverage import best_snr_db
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB, point_at
from beamckm_ros.site import Site
from beamckm_ros.site.frames import panel_axes

MOST_TRIANGLES = 200_000
SLICE_CELLS, SLICE_TOP_DB = 128, 50.0
LOBE_M = 80.0  # the length of a lobe with the array's whole gain
UNSERVED = "#dddddd"

Step = tuple[tuple[float, float, float], str]  # of a track: where, and served by which station


def _rgba(colour: Any, alpha: float = 1.0) -> ColorRGBA:
    red, green, blue, _ = map(float, to_rgba(colour))
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)


def _points(points_m: ArrayLike) -> list[Point]:
    rows = np.asarray(points_m, float).reshape(-1, 3).tolist()
    return [Point(x=east, y=north, z=up) for east, north, up in rows]


def _marker(
    group: str, number: int, kind: int, size_m: ArrayLike, colour: Any, **more: Any
) -> Marker:
    x, y, z = np.broadcast_to(np.asarray(size_m, float), 3).tolist()
    return Marker(
        header=Header(frame_id="map"), ns=group, id=number, type=kind,
        scale=Vector3(x=x, y=y, z=z), color=_rgba(colour), **more,
    )  # fmt: skip


def _label(group: str, number: int, text: str, at_m: ArrayLike) -> Marker:
    above = Pose(position=_points(np.add(at_m, (0, 0, 10)))[0])
    return _marker(group, number, Marker.TEXT_VIEW_FACING, 8, "white", pose=above, text=text)


def _colours(site: Site) -> dict[str, str]:
    return {station.id: station_colour(n) for n, station in enumerate(site.stations)}


def site_markers(site: Site) -> list[Marker]:
    """The buildings, the tallest first if there are too many, and each station's boresight."""
    footprints = site.footprints.around(site.area.size_m / 2 * np.array([-1, -1, 1, 1]))
    triangles = footprints.triangles()
    tallest = np.argsort(-footprints.heights_m[triangles[:, 0, 3].astype(int)], kind="stable")
    corners = _points(triangles[tallest[:MOST_TRIANGLES], :, :3])
    markers = [_marker("buildings", 0, Marker.TRIANGLE_LIST, 1, "#999999", points=corners)]
    for number, station in enumerate(site.stations):
        boresight = panel_axes(station.heading_deg, station.tilt_deg)[0]
        ends = _points([station.position_m, station.position_m + 15 * boresight])
        markers += [
            _marker(
                "stations", number, Marker.ARROW, (2, 4, 4), station_colour(number), points=ends
            ),
            _label("station names", number, station.id, station.position_m),
        ]
    return markers if corners else markers[1:]


def slice_marker(channel_map: ChannelMap, up_m: float) -> Marker:
    """The best SNR in the open air at one height."""
    area = channel_map.site.area
    cells = min(area.cells, SLICE_CELLS)
    pitch_m = area.size_m / cells
    axis_m = (np.arange(cells) + 0.5) * pitch_m - area.size_m / 2
    points_m = np.stack(np.meshgrid(axis_m, axis_m, [up_m]), axis=-1).reshape(-1, 3)
    snr_db = best_snr_db(channel_map, points_m).max(axis=0)
    shown = (snr_db > LOST_SNR_DB) & (channel_map.site.footprints.roof_m(points_m[:, :2]) < up_m)
    shades = colormaps["viridis"](np.interp(snr_db[shown], (LOST_SNR_DB, SLICE_TOP_DB), (0, 1)))
    return _marker(
        "best SNR", 0, Marker.CUBE_LIST, (pitch_m, pitch_m, 0.2), "white",
        points=_points(points_m[shown]), colors=[_rgba(shade, 0.5) for shade in shades],
    )  # fmt: skip


def track_markers(site: Site, number: int, uav: str, track: Sequence[Step]) -> list[Marker]:
    """A UAV, and its trail in the colours of the stations that served it."""
    colours, (at_m, _) = _colours(site), track[-1]
    shades = {name: _rgba(colours.get(name, UNSERVED)) for name in {name for _, name in track}}
    trail = {"points": _points([at for at, _ in track]), "colors": [shades[s] for _, s in track]}
    return [
        _marker("UAVs", number, Marker.SPHERE, 5, "white", pose=Pose(position=_points(at_m)[0])),
        _label("UAV names", number, uav, at_m),
        _marker("tracks", number, Marker.SPHERE_LIST, 2, "white", **trail),
    ]


def beam_marker(site: Site, number: int, beam: Beam, uav_m: ArrayLike) -> Marker:
    """The beam's pattern, in the plane through the array's rows and the UAV."""
    station = site.station(beam.station)
    left = panel_axes(station.heading_deg, station.tilt_deg)[1]
    offset_m = np.asarray(uav_m) - station.position_m
    across = offset_m - (offset_m @ left) * left
    angles = np.linspace(0, np.pi, 121)[:, None]
    directions = np.cos(angles) * left + np.sin(angles) * across / (np.linalg.norm(across) + 1e-9)
    amplitudes = np.abs(point_at(station, station.position_m + directions).conj() @ beam.weights)
    outline = _points(station.position_m + LOBE_M * amplitudes[:, None] * directions)
    return _marker(
        "beams", number, Marker.LINE_STRIP, 0.8, _colours(site)[station.id], points=outline
    )
