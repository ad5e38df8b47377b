"""QGroundControl's .plan files, flown in straight lines at their planned speeds."""

import json
import math
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from beamckm_ros.control.motion import TOP_SPEED_MPS
from beamckm_ros.errors import InputError
from beamckm_ros.files import read_limited
from beamckm_ros.flights.track import Track
from beamckm_ros.flights.wanted import Wanted
from beamckm_ros.site.frames import LocalFrame

MAX_FILE_MB, MAX_STEPS = 64, 200_000
CLIMB_MPS, DESCENT_MPS = 3.0, 1.5  # of a multirotor; a plan states neither
CIRCLE_POINTS = 24

FIXED_WING, TRANSITION_TO_WING = 1, 4  # MAV_TYPE, MAV_VTOL_STATE
SEA_FRAMES, HOME_FRAMES = (0, 5), (3, 6, 10, 11)  # MAV_FRAME; over flat ground, terrain is home


class Command(IntEnum):
    """MAV_CMD. Any other leaves the path as it is."""

    WAYPOINT = 16
    LOITER_FOR_EVER = 17
    LOITER_TURNS = 18
    LOITER_TIME = 19
    RETURN = 20
    LAND = 21
    TAKE_OFF = 22
    LOITER_TO_ALTITUDE = 31
    SPLINE_WAYPOINT = 82
    VTOL_TAKE_OFF = 84
    VTOL_LAND = 85
    DELAY = 93
    JUMP = 177
    SPEED = 178
    TRANSITION = 3000


def read_track(path: Path, _: Wanted) -> Track:
    content = read_limited(path, MAX_FILE_MB)
    try:
        mission = json.loads(content)["mission"]
        pilot = _Pilot(mission)
        pilot.fly([simple for item in mission["items"] for simple in pilot.simple_items(item)])
    except InputError:
        raise
    except (
        LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError,
        shapely.errors.ShapelyError,
    ) as error:  # fmt: skip
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"is not a QGroundControl plan ({cause[:100]}). Save it from QGroundControl again."
        ) from error
    return pilot.track()


class _Pilot:
    """Positions are in metres from home."""

    def __init__(self, mission: dict[str, Any]) -> None:
        lat, lon, self._home_amsl_m = mission["plannedHomePosition"]
        self._frame = LocalFrame(*_place(lat, lon))
        self._speeds_mps = [
            float(mission.get("hoverSpeed", 5)),
            float(mission.get("cruiseSpeed", 15)),
        ]
        self._on_wing = mission.get("vehicleType") == FIXED_WING
        self._uses_sea_level = False
        self._corners: list[tuple[float, float, float, float]] = []  # time, east, north, up
        self._notes: dict[str, None] = {}

    def track(self) -> Track:
        if len(self._corners) < 2:
            raise InputError("goes nowhere. Add waypoints to the mission.")
        time_s, local_m = np.split(np.array(self._corners), [1], axis=1)
        lat_lon_deg = self._frame.to_lon_lat_deg(local_m[:, :2])[:, ::-1]
        amsl_m = local_m[:, 2] + float(self._home_amsl_m) if self._uses_sea_level else None
        return Track(
            "the mission's items", time_s[:, 0], local_m, lat_lon_deg, amsl_m, local_m[:, 2],
            planned=True, notes=list(self._notes),
        )  # fmt: skip

    def simple_items(self, item: dict[str, Any]) -> Iterator[dict[str, Any]]:
        kind = item.get("complexItemType")
        if kind is None:
            yield item
        elif "TransectStyleComplexItem" in item:  # a survey or a corridor scan
            yield from item["TransectStyleComplexItem"]["Items"]
        elif kind == "StructureScan":
            yield from self._structure_scan(item)
        elif "landCoordinate" in item:
            frame = HOME_FRAMES[0] if item.get("altitudesAreRelative", True) else SEA_FRAMES[0]
            approach = item.get("landingApproachCoordinate") or item["loiterCoordinate"]
            yield _item(Command.WAYPOINT, approach, frame)
            land = Command.VTOL_LAND if kind.startswith("vtol") else Command.LAND
            yield _item(land, item["landCoordinate"], frame)
        else:
            raise InputError(
                f"its {str(kind)[:70]!r} item stores no path. Save the plan from a current "
                "QGroundControl, or download the mission from the vehicle and save that."
            )

    def _structure_scan(self, scan: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The file has no path. QGroundControl flies round the polygon, amid each layer."""
        lat_lon_deg = np.array([_place(lat, lon) for lat, lon in scan["polygon"]])
        corners_m, camera = self._frame.to_site_m(lat_lon_deg[:, ::-1]), scan["CameraCalc"]
        distance_m = float(camera["DistanceToSurface"])
        outline = shapely.Polygon(corners_m).buffer(distance_m, join_style="mitre", mitre_limit=50)
        ring_m = shapely.get_coordinates(outline.exterior)[:-1]
        ring_m = np.roll(ring_m, -np.linalg.norm(ring_m - corners_m[0], axis=1).argmin(), axis=0)
        ring = self._frame.to_lon_lat_deg(np.r_[ring_m, ring_m[:1]])[:, ::-1].tolist()
        _check_length(int(scan["Layers"]) * len(ring))
        from_top, layer_m = scan["StartFromTop"], float(camera["AdjustedFootprintFrontal"])
        start_m = float(scan["StructureHeight" if from_top else "ScanBottomAlt"])
        entrance = _item(Command.WAYPOINT, [*ring[0], scan["EntranceAltitude"]])
        yield entrance
        for layer in range(int(scan["Layers"])):
            up_m = start_m + (layer + 0.5) * (-layer_m if from_top else layer_m)
            yield from (_item(Command.WAYPOINT, [*corner, up_m]) for corner in ring)
        yield entrance

    def fly(self, items: list[dict[str, Any]]) -> None:
        by_id = {item.get("doJumpId"): index for index, item in enumerate(items)}
        index, steps, jumps_made = 0, 0, dict[int, int]()
        while index < len(items):
            item, index, steps = items[index], index + 1, steps + 1
            _check_length(steps + len(self._corners))
            # Older plans keep the last three parameters apart.
            given = [*item["params"][:4], *item.get("coordinate", item["params"][4:])]
            params = [math.nan if value is None else float(value) for value in given]
            command = int(item["command"])
            for_ever = command == Command.JUMP and params[1] < 0 and index in jumps_made
            if command == Command.JUMP and not for_ever:
                jumps_made[index] = jumps_made.get(index, 0) + 1
                if params[1] < 0 or jumps_made[index] <= params[1]:
                    index = by_id[int(params[0])]
            elif command in tuple(Command):
                self._obey(Command(command), params, item.get("frame"))
            if for_ever or command == Command.LOITER_FOR_EVER:
                self._notes["The mission never ends, so it is cut where it repeats itself."] = None
                break

    def _obey(self, command: Command, params: list[float], frame: int | None) -> None:
        east_m, north_m, up_m = self._here_m()
        match command:
            case Command.SPEED if params[0] in (0, 1) and params[1] > 0:  # air or ground speed
                self._speeds_mps[self._on_wing] = params[1]
            case Command.TRANSITION:
                self._on_wing = params[0] == TRANSITION_TO_WING
            case Command.DELAY:
                self._wait(params[0])
            case Command.RETURN:
                self._go(0, 0, up_m)
                self._go(0, 0, 0)
            case Command.TAKE_OFF | Command.VTOL_TAKE_OFF:
                target_m = self._target_m(params, frame)
                self._go(east_m, north_m, up_m)
                if not self._on_wing:
                    self._go(east_m, north_m, target_m[2])
                self._on_wing |= command is Command.VTOL_TAKE_OFF
                self._go(*target_m)
            case Command.LAND | Command.VTOL_LAND:
                east_m, north_m, _ = self._target_m(params, frame)
                if command is Command.VTOL_LAND or not self._on_wing:
                    self._go(east_m, north_m, up_m)
                    self._on_wing = False
                self._go(east_m, north_m, 0)
            case _ if command < Command.DELAY:
                if not self._corners:
                    self._notes["It has no take-off, so it starts at its first waypoint."] = None
                self._go(*self._target_m(params, frame))
                if command is Command.LOITER_TURNS:
                    self._circle(params[0], params[2])
                elif command in (Command.WAYPOINT, Command.SPLINE_WAYPOINT, Command.LOITER_TIME):
                    self._wait(params[0])

    def _here_m(self) -> tuple[float, float, float]:
        return self._corners[-1][1:] if self._corners else (0.0, 0.0, 0.0)

    def _target_m(self, params: list[float], frame: int | None) -> tuple[float, float, float]:
        """A coordinate that is left out, or is 0, 0, stays as it is."""
        east_m, north_m, now_m = self._here_m()
        lat, lon, up_m = params[4:7]
        if (lat or lon) and not math.isnan(lat + lon):
            east_m, north_m = self._frame.to_site_m(np.array(_place(lat, lon)[::-1])).tolist()
        if frame in SEA_FRAMES:
            if self._home_amsl_m is None:
                raise InputError(
                    "has altitudes above sea level, but none for home. Set the launch altitude."
                )
            up_m, self._uses_sea_level = up_m - float(self._home_amsl_m), True
        elif frame not in HOME_FRAMES:
            raise InputError(f"has a waypoint in MAV_FRAME {frame!s:.20}. Use a global frame.")
        return east_m, north_m, now_m if math.isnan(up_m) else up_m

    def _go(self, east_m: float, north_m: float, up_m: float) -> None:
        if not self._corners:
            self._corners.append((0.0, east_m, north_m, up_m))
        if not 0 < (speed_mps := self._speeds_mps[self._on_wing]) <= TOP_SPEED_MPS:
            raise InputError(f"plans a speed of {speed_mps:g} m/s. Give up to {TOP_SPEED_MPS:g}.")
        time_s, *here_m = self._corners[-1]
        across_m, rise_m = math.dist(here_m[:2], (east_m, north_m)), up_m - here_m[2]
        leg_s = max(across_m / speed_mps, rise_m / CLIMB_MPS, -rise_m / DESCENT_MPS)
        if leg_s > 1e-3:
            self._corners.append((time_s + leg_s, east_m, north_m, up_m))

    def _wait(self, wait_s: float) -> None:
        if wait_s > 0 and self._corners:
            time_s, east_m, north_m, up_m = self._corners[-1]
            self._corners.append((time_s + wait_s, east_m, north_m, up_m))

    def _circle(self, turns: float, radius_m: float) -> None:
        """Clockwise, unless the radius is negative."""
        if turns > 0 and abs(radius_m) > 0:
            _check_length(turns * CIRCLE_POINTS)
            _, east_m, north_m, up_m = self._corners[-1]
            for angle in np.arange(round(turns * CIRCLE_POINTS) + 1) * 2 * np.pi / CIRCLE_POINTS:
                self._go(
                    east_m + radius_m * np.sin(angle), north_m + abs(radius_m) * np.cos(angle), up_m
                )


def _item(command: Command, place: list[float], frame: int = HOME_FRAMES[0]) -> dict[str, Any]:
    return {"command": command, "frame": frame, "params": [0, 0, 0, 0, *place]}


def _place(lat: Any, lon: Any) -> tuple[float, float]:
    if not (abs(float(lat)) <= 90 and abs(float(lon)) <= 180):
        raise InputError(f"{lat!s:.20}, {lon!s:.20} is no latitude and longitude. Correct it.")
    return float(lat), float(lon)


def _check_length(steps: float) -> None:
    if steps > MAX_STEPS:
        raise InputError(f"has more than {MAX_STEPS:,} steps. Repeat less of the mission.")
