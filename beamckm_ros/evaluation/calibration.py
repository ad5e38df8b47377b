"""What recorded RSS says about each station: how much stronger it is, and how far it is turned."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from beamckm_ros.evaluation.course import true_position_at
from beamckm_ros.evaluation.heading import TURNS_DEG, best_turn
from beamckm_ros.flights.flight import Flight
from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.radio_log import Reading
from beamckm_ros.flights.track import Floats, Mask
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB, Weights, beamwidth_axes, steer
from beamckm_ros.radio.covariance import gain_of, peak_gain
from beamckm_ros.radio.paths import LEFT, POWER, UP, Antenna, Paths, element_gain
from beamckm_ros.radio.prior import free_space
from beamckm_ros.site import Site, Station
from beamckm_ros.site.frames import panel_axes

LEAST_READINGS, MOST_READINGS = 30, 500  # a station
IN_SIGHT = 0.8  # of the power in free space
CLEAR_DB = 6.0  # above a lost link: a reading that is more signal than noise


@dataclass(frozen=True)
class Calibration:
    readings: int
    error_db: float  # median distance between measured and predicted
    power_offset_db: float | None
    heading_error_deg: float | None  # real less stated; None if the readings do not pin it down
    heading_doubt_deg: float | None
    fitted_error_db: float | None


@dataclass(frozen=True, eq=False)
class Fit:
    station: Station
    figures: Calibration
    measured_dbm: Floats
    predicted_dbm: Floats
    fitted_dbm: Floats


def calibrate(site: Site, channel_map: ChannelMap, flight: Flight) -> list[Fit]:
    """One for each station that was heard within the map."""
    readings = flight.radio.readings if flight.radio else []
    time_s = np.array([reading.time_s for reading in readings])
    at_m = true_position_at(flight, time_s)
    heard = defaultdict(list)
    for n in np.flatnonzero(channel_map.covers(at_m) & flight.knows(time_s, 1.0)):
        if site.noise_dbm - 30 < readings[n].rss_dbm < 50:
            heard[readings[n].station].append(n)
    fits = []
    for station in site.stations:
        if found := heard.get(station.id):
            some = found[:: (len(found) - 1) // MOST_READINGS + 1]
            paths = channel_map.fields[station.id].paths_at(at_m[some])
            fits.append(_fit(site, station, [readings[n] for n in some], at_m[some], paths))
    return fits


def _fit(site: Site, station: Station, readings: list[Reading], at_m: Points, paths: Paths) -> Fit:
    beams = [_beam(station, reading) for reading in readings]
    time_s = np.array([reading.time_s for reading in readings])
    measured_db = np.array([reading.rss_dbm for reading in readings]) - site.noise_dbm

    def snr_db(turns_deg: Floats, chosen: Mask) -> Floats:
        gains = _gains(station, at_m[chosen], paths[chosen], compress(beams, chosen), turns_deg)
        return 10 * np.log10(gains + 1e-25) + station.power_dbm - site.noise_dbm

    def error_db(expected_db: Floats) -> float:
        return round(float(np.median(np.abs(measured_db - _as_read_db(expected_db)))), 2)

    # A reflection that the map has misplaced looks just like a turned array, so none is used.
    sure = _in_sight(site, station, at_m, paths) & [beam is not None for beam in beams]
    every, turn = np.ones_like(sure), None
    if sure.sum() >= LEAST_READINGS:
        distance_m = np.linalg.norm((at_m[sure] - station.position_m)[:, :2], axis=1)
        turn = best_turn(time_s[sure], distance_m, measured_db[sure], snr_db(TURNS_DEG, sure))
    stated_db, turned_db = snr_db(np.array([0, turn.deg if turn else 0]), every)
    clear = (measured_db > LOST_SNR_DB + CLEAR_DB) & (stated_db > -100)
    offset_db = turn.offset_db if turn else None
    if offset_db is None and clear.sum() >= LEAST_READINGS:
        offset_db = round(float(np.median((measured_db - stated_db)[clear])), 1)
    fitted_db = turned_db + (offset_db or 0)
    figures = Calibration(
        len(readings), error_db(stated_db), offset_db, turn and turn.deg, turn and turn.doubt_deg,
        None if offset_db is None else error_db(fitted_db),
    )  # fmt: skip
    levels_db = measured_db, _as_read_db(stated_db), _as_read_db(fitted_db)
    return Fit(station, figures, *(site.noise_dbm + level_db for level_db in levels_db))


def _as_read_db(snr_db: Floats) -> Floats:
    return np.maximum(snr_db, LOST_SNR_DB)


def _in_sight(site: Site, station: Station, at_m: Points, paths: Paths) -> Mask:
    """Where the map has the straight path at about its full strength."""
    direct = free_space(station, site.carrier_hz, at_m)
    along = np.abs(paths[..., LEFT : UP + 1] - direct[..., LEFT : UP + 1]).max(axis=-1) < 1
    return np.sum(paths[..., POWER] * along, axis=1) > IN_SIGHT * direct[:, 0, POWER]


def _beam(station: Station, reading: Reading) -> Weights | None:
    if reading.steered_deg:
        right, up = np.radians(reading.steered_deg)
        in_panel = np.array([np.cos(right) * np.cos(up), -np.sin(right) * np.cos(up), np.sin(up)])
        direction = in_panel @ panel_axes(station.heading_deg, station.tilt_deg)
        return steer(station.array, beamwidth_axes(station) @ direction)
    fits = reading.weights is not None and len(reading.weights) == station.array.size
    return reading.weights if fits else None


def _gains(
    station: Station, at_m: Points, paths: Paths, beams: Iterable[Weights | None], turns_deg: Floats
) -> Floats:
    """[turn, reading]. A beam that was not recorded is taken to follow the strongest path."""
    directions = _directions(station, at_m, paths)
    flat = directions.reshape(-1, 3)
    stated = element_gain(Antenna.of(station), flat)
    turned = np.repeat(paths[:, None], len(turns_deg), axis=1)  # [reading, turn, path, 4]
    for n, turn_deg in enumerate(turns_deg):
        real = station.model_copy(update={"heading_deg": station.heading_deg + turn_deg})
        turned[:, n, :, LEFT : UP + 1] = directions @ beamwidth_axes(real).T
        turned[:, n, :, POWER] *= (element_gain(Antenna.of(real), flat) / stated).reshape(
            len(paths), -1
        )
    gains = [
        peak_gain(own, station.array)
        if beam is None
        else gain_of(own, station.array, beam[None])[:, 0]
        for own, beam in zip(turned, beams, strict=True)
    ]
    return np.transpose(gains)


def _directions(station: Station, at_m: Points, paths: Paths) -> Floats:
    """[reading, path, 3] in the site's frame. A map keeps only what the array can tell apart, so
    the rest, which is front or back and a row's elevation, is that of the straight line."""
    axes = panel_axes(station.heading_deg, station.tilt_deg)
    straight = (at_m - station.position_m) @ axes.T
    straight /= np.maximum(np.linalg.norm(straight, axis=1, keepdims=True), 1e-9)
    apertures = np.linalg.norm(beamwidth_axes(station), axis=1)
    known = np.clip(paths[..., LEFT : UP + 1] / np.maximum(apertures, 1e-9), -1, 1) * (
        apertures > 0
    )
    room = np.sqrt(np.maximum(1 - np.sum(known**2, axis=-1, keepdims=True), 0))
    across = known + np.clip(straight[:, None, 1:], -room, room) * (apertures == 0)
    ahead = np.sqrt(np.maximum(1 - np.sum(across**2, axis=-1, keepdims=True), 0))
    return np.concatenate([np.copysign(ahead, straight[:, None, :1]), across], axis=-1) @ axes
