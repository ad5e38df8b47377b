"""`read_flight`: any bag, log or plan in, one clean flight out."""

import importlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from beamckm_ros.errors import InputError
from beamckm_ros.flights.cleaning import clean
from beamckm_ros.flights.flight import Flight
from beamckm_ros.flights.placing import check_near, moved_m, own_frame_m, site_frame_m
from beamckm_ros.flights.track import Track
from beamckm_ros.flights.wanted import Wanted
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav

FARTHEST_FROM_SITE_M = 50_000.0

# Each module has `read_track`. One is imported only when its format comes.
_READERS = {
    "bags.tracks": (".db3", ".mcap", ".zstd"),
    "ulog": (".ulg",),
    "dataflash": (".bin",),
    "tlog": (".tlog",),
    "plan": (".plan",),
    "table": (".csv", ".tsv", ".txt"),
}


def read_flight(
    path: str | os.PathLike[str],
    site: Site | None = None,
    uav: str | None = None,
    move_to: Sequence[float] | None = None,
) -> Flight:
    """The valid samples, in the site's frame or, without a site, from the first of them.

    `uav` picks a vehicle, or a bag's topic, where there are several. `move_to` is the (east, north)
    at which the flight is to start, with the height of its take-off if that is not the ground.
    """
    path = Path(path)
    if move_to is not None and not (len(move_to) in (2, 3) and np.isfinite(move_to).all()):
        raise InputError(f"move_to is {move_to}. Give (east, north) or (east, north, up).")
    # A damaged file can hold any number at all. Cleaning drops what they turn into.
    with naming(path), np.errstate(all="ignore"):
        entry = next((entry for entry in site.uavs if entry.id == uav), None) if site else None
        return _flight(path, _read_track(path, Wanted.of(uav, entry, site)), site, entry, move_to)


@contextmanager
def naming(file: Path | str) -> Iterator[None]:
    """Start the message of any bad input with the file's name."""
    try:
        yield
    except InputError as error:
        named = str(error).startswith(f"{file}: ")
        raise InputError(str(error) if named else f"{file}: {error}") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror or error}. Check the path.") from error


def _read_track(path: Path, wanted: Wanted) -> Track:
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir() and not path.stat().st_size:
        raise InputError("is empty. Copy it from the vehicle again.")
    suffix = ".db3" if path.is_dir() else path.suffix.lower()
    for module, suffixes in _READERS.items():
        if suffix in suffixes:
            return importlib.import_module(f"{__package__}.{module}").read_track(path, wanted)
    if suffix == ".bag":
        raise InputError("is a ROS 1 bag. Convert it with `rosbags-convert`, and give the result.")
    raise InputError(
        "is of no known kind. Give a ROS 2 bag's folder, or a .db3, .mcap, .ulg, .bin, .tlog, "
        ".plan or .csv file."
    )


def _flight(
    path: Path, track: Track, site: Site | None, entry: Uav | None, move_to: Sequence[float] | None
) -> Flight:
    # Cleaning comes first, so that a log without one valid sample is refused for that.
    resets = np.zeros(len(track.time_s), bool) if track.resets is None else track.resets
    position_m, placed = own_frame_m(track), list[str]()
    cleaned = clean(track.time_s, position_m, resets, track.planned)
    if site and move_to is None:
        position_m, placed = site_frame_m(track, site, entry)
        cleaned = clean(track.time_s, position_m, resets, track.planned)
    position_m = position_m[cleaned.kept]
    if move_to is not None:
        position_m, note = moved_m(track, position_m, move_to)
        placed.append(note)
    elif not site:
        position_m = position_m - position_m[0]
    if site:
        check_near(site, position_m, FARTHEST_FROM_SITE_M)

    radio, shifts_s = track.radio, track.time_s[cleaned.kept] - cleaned.time_s
    if radio and (move_to is not None or np.ptp(shifts_s) > 1e-3):
        why = "the clock was set" if move_to is None else "the flight was moved"
        radio = None
        placed.append(f"Its recorded RSS is left out, as {why}.")
    return Flight(
        cleaned.time_s, position_m, cleaned.restarts, path.absolute().name, track.source, track.uav,
        track.planned, cleaned.dropped, (*track.notes, *cleaned.notes, *placed),
        radio and radio.earlier_by(float(shifts_s[0])),
    )  # fmt: skip
