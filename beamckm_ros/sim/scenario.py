"""The scenario file: where the UAVs fly, the true channel, and the errors of their sensors."""

from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from beamckm_ros.errors import InputError
from beamckm_ros.files import read_limited
from beamckm_ros.site import Site
from beamckm_ros.site.section import RosName, Section, explain

RSS_SIGMA_DB = 1.2


class Route(Section):
    """A loop at constant speed: after the last waypoint comes the first."""

    uav: RosName
    speed_mps: float = Field(10, gt=0, le=100)
    waypoints_m: tuple[tuple[float, float, float], ...] = Field(min_length=1, max_length=10_000)

    def position_m(self, time_s: float) -> NDArray[np.float64]:
        corners_m = np.array([*self.waypoints_m, self.waypoints_m[0]])
        along_m = np.r_[0, np.linalg.norm(np.diff(corners_m, axis=0), axis=1).cumsum()]
        flown_m = self.speed_mps * time_s % along_m[-1] if along_m[-1] else 0
        return np.array([np.interp(flown_m, along_m, axis) for axis in corners_m.T])


class Scenario(Section):
    version: int = Field(1, ge=1, le=1)
    truth: Path = Field(description="A saved channel map of the site's stations")
    credit: str = Field("", description="For the data, shown in the report")
    routes: tuple[Route, ...] = Field((), description="None if something else flies")
    position_sigma_m: float = Field(1.5, ge=0, le=100, description="Drifting error on each axis")
    rss_sigma_db: float = Field(RSS_SIGMA_DB, ge=0, le=20)
    seed: int = Field(0, ge=0)


def load_scenario(path: Path, site: Site) -> Scenario:
    try:
        scenario = Scenario.model_validate(yaml.safe_load(read_limited(path, 1)))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML. Correct it.") from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error
    if not scenario.routes:
        raise InputError(f"{path}: there are no `routes`. Add one.")
    unused = {uav.id for uav in site.uavs}
    for route in scenario.routes:
        if route.uav not in unused:
            raise InputError(
                f"{path}: {route.uav!r} is not in the site's `uavs`, or has two routes."
            )
        unused.remove(route.uav)
    return scenario.model_copy(update={"truth": path.parent / scenario.truth})
