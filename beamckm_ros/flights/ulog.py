"""PX4's .ulg logs."""

import contextlib
import io
from pathlib import Path

from pyulog import ULog

from beamckm_ros.errors import InputError
from beamckm_ros.flights import px4
from beamckm_ros.flights.track import Track, best_track
from beamckm_ros.flights.wanted import Wanted

TOPICS: dict[str, px4.Reader] = {
    "vehicle_local_position": px4.local_position,
    "vehicle_global_position": px4.global_position,
    "vehicle_gps_position": px4.gps,
    "sensor_gps": px4.gps,
}


def read_track(path: Path, _: Wanted) -> Track:
    with path.open("rb") as file:
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # pyulog prints about damage
                log = ULog(file, list(TOPICS))
            found = {data.name: data.data for data in reversed(log.data_list)}  # first instances
            track = best_track(
                read(name, found[name]["timestamp"] * 1e-6, found[name])
                for name, read in TOPICS.items()
                if name in found
            )
        except Exception as error:  # pyulog lets through whatever damage makes Python raise
            raise InputError(
                f"is not a readable ULog ({str(error)[:100]}). Copy it from the vehicle again."
            ) from error
    if track is None:
        raise InputError(f"logs none of {', '.join(TOPICS)}. Use a log with PX4's default topics.")
    if log.file_corruption:
        track.notes.append("Parts of the log are damaged, and were passed over.")
    return track
