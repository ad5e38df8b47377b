"""Flights in CSV, as programs write it and as spreadsheets save it."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from beamckm_ros.errors import InputError
from beamckm_ros.files import read_limited
from beamckm_ros.flights.radio_log import RadioLog, Reading
from beamckm_ros.flights.track import Floats, Track, fixes_deg
from beamckm_ros.flights.wanted import Wanted
from beamckm_ros.site.tags import FOOT_M

MAX_FILE_MB = 256
MAX_LINES_ABOVE_HEADER = 50
LONGEST_UNNAMED_STEP = 10  # a `time` that steps by more may not be in seconds

# Each column's names, best first, without case, punctuation or unit.
NAMES = {
    "time": ("time", "timestamp", "t", "datetime", "stamp", "elapsed"),
    "east": ("east", "x"),
    "north": ("north", "y"),
    "up": ("up", "z", "height", "relativealt", "relalt", "altagl", "heightabovetakeoff"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "longitude", "lng", "long"),
    "amsl": ("altamsl", "amsl", "altmsl", "altitudeamsl", "altitudemsl", "altitudeabovesealevel"),
    "altitude": ("alt", "altitude"),
    "uav": ("uav", "vehicle"),
    "station": ("station",),
    "rss": ("rss", "rssi"),
    "beamright": ("beamright",),
    "beamup": ("beamup",),
}
UNITS = {
    "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "millisecond": 1e-3, "us": 1e-6, "ns": 1e-9,
    "utc": 1.0, "m": 1.0, "meters": 1.0, "metres": 1.0, "ft": FOOT_M, "feet": FOOT_M,
    "deg": 1.0, "dbm": 1.0,
}  # fmt: skip
_MISSING = {"", "-", "n/a", "na", "#n/a", "null", "none"}
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?)")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_LAYOUTS = (
    "Name columns time_s, east_m, north_m and up_m; or time_s, lat, lon and either up_m or "
    "alt_amsl_m."
)


class _Column(NamedTuple):
    place: int
    title: str
    unit: float | None


def read_track(path: Path, wanted: Wanted) -> Track:
    text = read_limited(path, MAX_FILE_MB).decode("utf-8-sig", errors="replace")
    try:
        table = _Table(text)
    except csv.Error as error:
        raise InputError(f"is not CSV ({error}). Save it as CSV, in UTF-8.") from error
    name = table.keep_vehicle(wanted)
    number, time_s = table.numbers, table.times_s()
    if table.has("east", "north", "up"):
        local_m = np.c_[number("east"), number("north"), number("up")]
        track = Track(table.titles("east", "north", "up"), time_s, local_m, in_site_frame=True)
    else:
        track = Track(table.titles("lat", "lon", "up", "amsl", "altitude"), time_s)
        lat_deg = number("lat")
        if np.any(np.abs(lat_deg) > 90) and not np.any(np.abs(lat_deg) <= 90):
            raise InputError("its latitudes are past 90. Give degrees, with lat and lon unswapped.")
        track.lat_lon_deg = fixes_deg(lat_deg, number("lon"))
        track.height_m = number("up") if table.has("up") else None
        track.amsl_m = number("amsl") if table.has("amsl") else None
        if track.height_m is None and track.amsl_m is None:
            track.amsl_m = number("altitude")
            track.doubt = (
                f"the column {table.titles('altitude')!r} does not say what it is measured from. "
                "Rename it up_m (from the ground) or alt_amsl_m (from mean sea level)."
            )
    track.uav, track.radio = name, _radio(table, time_s)
    return track


def _radio(table: "_Table", time_s: Floats) -> RadioLog | None:
    if not table.has("station", "rss"):
        return None
    right_deg = table.numbers("beamright") if table.has("beamright") else np.nan * time_s
    up_deg = np.nan_to_num(table.numbers("beamup")) if table.has("beamup") else 0 * time_s
    rows = zip(table.cells("station"), time_s, table.numbers("rss"), right_deg, up_deg, strict=True)
    readings = [
        Reading(at_s, station, rss_dbm, steered_deg=(right, up) if np.isfinite(right) else None)
        for station, at_s, rss_dbm, right, up in rows
        if station and np.isfinite(at_s + rss_dbm)
    ]
    return RadioLog(sorted(readings, key=lambda reading: reading.time_s))


class _Table:
    def __init__(self, text: str) -> None:
        lines = io.StringIO(text, newline="")
        header, self._delimiter, above = self._find_header(lines)
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        self._rows: list[tuple[int, list[str]]] = []  # with their line numbers
        for row in reader:
            if any(cell.strip() for cell in row[len(header) :]):
                raise InputError(
                    f"line {above + reader.line_num} has more cells than the header. Name every "
                    "column, and quote any cell that holds the separator."
                )
            if "".join(row).strip() and row != header and not row[0].startswith("#"):
                self._rows.append((above + reader.line_num, row))

    def _find_header(self, lines: Iterator[str]) -> tuple[list[str], str, int]:
        for number, line in enumerate(itertools.islice(lines, MAX_LINES_ABOVE_HEADER + 1), 1):
            if "\0" in line:
                raise InputError("is not UTF-8 text. Save it as CSV, in UTF-8.")
            for delimiter in ",;\t|":
                header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                self._columns = _columns_of(header)
                geodetic = self.has("lat", "lon") and any(map(self.has, ("up", "amsl", "altitude")))
                if self.has("time") and (geodetic or self.has("east", "north", "up")):
                    return header, delimiter, number
        raise InputError(f"has no header that names a time and a position. {_LAYOUTS}")

    def has(self, *keys: str) -> bool:
        return all(key in self._columns for key in keys)

    def titles(self, *keys: str) -> str:
        return ", ".join(self._columns[key].title for key in keys if self.has(key))

    def cells(self, key: str) -> list[str]:
        index = self._columns[key].place
        return [row[index].strip() if index < len(row) else "" for _, row in self._rows]

    def keep_vehicle(self, wanted: Wanted) -> str:
        if not (self.has("uav") and self._rows):
            return ""
        names = self.cells("uav")
        chosen = wanted.among(set(names))
        self._rows = list(itertools.compress(self._rows, (name == chosen for name in names)))
        return chosen

    def numbers(self, key: str) -> Floats:
        cells = self.cells(key)
        commas = [cell for cell in cells if "," in cell]
        # A comma is a decimal mark, unless it could be a thousands mark in every cell that has one.
        doubtful = self._delimiter != ";" or any("." in cell for cell in cells)
        decimal = "," if doubtful and all(map(_THOUSANDS.fullmatch, commas)) else "."
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                plain = cell.replace(",", decimal).replace("−", "-")
                values[row] = math.nan if cell.lower() in _MISSING else float(plain)
            except ValueError:
                raise self._fault(key, row, "a plain number, without thousands marks") from None
        return values * (self._columns[key].unit or 1.0)

    def times_s(self) -> Floats:
        cells = self.cells("time")
        if any(":" in cell for cell in cells):
            return np.array([self._moment_s(row, cell) for row, cell in enumerate(cells)])
        time_s = self.numbers("time")
        known_s = time_s[np.isfinite(time_s)]
        if self._columns["time"].unit is None and len(known_s) > 1:
            # Unix time shows its unit by its size.
            usual_s = float(np.median(known_s))
            unit_s = next((u for u in (1e-3, 1e-6, 1e-9) if 1e9 < usual_s * u < 4e9), 1.0)
            if (step := np.median(np.diff(known_s))) * unit_s > LONGEST_UNNAMED_STEP:
                raise InputError(
                    f"the column {self.titles('time')!r} steps by {step:g}, in no stated unit. "
                    "Rename it time_s, time_ms or time_us."
                )
            return time_s * unit_s
        return time_s

    def _moment_s(self, row: int, cell: str) -> float:
        if cell.lower() in _MISSING:
            return math.nan
        if clock := _CLOCK.fullmatch(cell):
            return (
                3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
            )
        try:
            moment = datetime.fromisoformat(cell)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except ValueError:
            raise self._fault(
                "time", row, "seconds, or a time like 2026-03-01T14:05:09.2"
            ) from None

    def _fault(self, key: str, row: int, wanted: str) -> InputError:
        return InputError(
            f"line {self._rows[row][0]}: {self.titles(key)} is {self.cells(key)[row][:70]!r}. "
            f"Give {wanted}."
        )


def _columns_of(header: list[str]) -> dict[str, _Column]:
    named: dict[str, _Column] = {}
    for index, title in enumerate(header):
        words = re.findall(r"[a-z]+|\d+", title.lower().replace("µ", "u"))
        unit = UNITS.get(words[-1]) if len(words) > 1 else None
        name = "".join(words if unit is None else words[:-1])
        named.setdefault(name, _Column(index, title.strip()[:70], unit))
    return {
        key: named[name] for key, names in NAMES.items() for name in names[::-1] if name in named
    }
