"""What recorded RSS says about each station: how much stronger it is, and how far it is turned."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from beamckm_ros.evaluation.course import true_position_at
from beamckm_ros.flights.flight import Flight
from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.radio_log import Reading
from beamckm_ros.flights.track import Floats
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB, Weights, beamwidth_axes, steer
from beamckm_ros.radio.covariance import gain_of, peak_gain
from beamckm_ros.radio.paths import LEFT, POWER, SPREAD, UP, Antenna, Paths, element_gain
from beamckm_ros.site import Site, Station
from beamckm_ros.site.frames import panel_axes

LEAST_READINGS, MOST_READINGS = 30, 500  # a station
WIDEST_TURN_DEG = 45.0
POSITION_ERROR_M = 1.5
CLEAR_DB = 6.0  # above a lost link: a reading that is more signal than noise
OUTLIER_DB = 2.0  # the scale of the Cauchy loss; a misplaced shadow is an error of tens
BLOCKS, RESAMPLES = 12, 200
MOST_DOUBT_DEG, WORST_FIT_DB = 2.0, 6.0  # past either, no heading is given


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
    time_s: Floats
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
    measured_db = np.array([reading.rss_dbm for reading in readings]) - site.noise_dbm
    clear = measured_db > LOST_SNR_DB + CLEAR_DB

    def tried(turns_deg: Floats) -> tuple[Floats, Floats, Floats]:
        """For each turn: the SNRs, the offset that fits them best, and each reading's loss."""
        gains = _gains(station, at_m, paths, beams, turns_deg)
        snr_db = 10 * np.log10(gains + 1e-25) + station.power_dbm - site.noise_dbm
        errors_db = (measured_db - snr_db)[:, clear] if clear.any() else 0 * snr_db
        offsets_db = np.median(errors_db, axis=1, keepdims=True)
        misses_db = measured_db - _as_read_db(snr_db + offsets_db)
        return snr_db, offsets_db[:, 0], np.log1p((misses_db / OUTLIER_DB) ** 2)

    def error_db(snr_db: Floats) -> float:
        return round(float(np.median(np.abs(measured_db - _as_read_db(snr_db)))), 2)

    (stated_db,), (offset_db,), _ = tried(np.zeros(1))
    fitted_db, turn_deg, doubt_deg = stated_db + offset_db, None, None
    enough = np.sum(clear & (stated_db > -100)) >= LEAST_READINGS
    if enough and sum(beam is not None for beam in beams) >= LEAST_READINGS:
        step_deg = min(1.0, 8 / (station.array.columns * station.array.spacing))
        coarse_deg = np.arange(-WIDEST_TURN_DEG, WIDEST_TURN_DEG + 1e-6, step_deg)
        coarse = tried(coarse_deg)
        fine_deg = coarse_deg[coarse[2].sum(axis=1).argmin()] + step_deg * np.linspace(-1, 1, 21)
        turns_deg = np.r_[coarse_deg, fine_deg]
        snr_db, offsets_db, losses = map(np.concatenate, zip(coarse, tried(fine_deg), strict=True))
        best, doubt = losses.sum(axis=1).argmin(), _doubt_deg(turns_deg, losses)
        turned_db = snr_db[best] + offsets_db[best]
        inside = abs(turns_deg[best]) < WIDEST_TURN_DEG
        if inside and doubt <= MOST_DOUBT_DEG and error_db(turned_db) <= WORST_FIT_DB:
            turn_deg, doubt_deg = round(float(turns_deg[best]), 1) + 0.0, max(round(doubt, 1), 0.1)
            fitted_db, offset_db = turned_db, offsets_db[best]
    figures = Calibration(
        len(readings), error_db(stated_db), round(float(offset_db), 2) if enough else None,
        turn_deg, doubt_deg, error_db(fitted_db) if enough else None,
    )  # fmt: skip
    levels_db = measured_db, _as_read_db(stated_db), _as_read_db(fitted_db if enough else stated_db)
    time_s = np.array([reading.time_s for reading in readings])
    return Fit(station, figures, time_s, *(site.noise_dbm + level_db for level_db in levels_db))


def _as_read_db(snr_db: Floats) -> Floats:
    return np.maximum(snr_db, LOST_SNR_DB)


def _doubt_deg(turns_deg: Floats, losses: Floats) -> float:
    """How far the best turn moves when stretches of the flight are drawn again."""
    blocks = np.column_stack([part.sum(axis=1) for part in np.array_split(losses, BLOCKS, axis=1)])
    draws = np.random.default_rng(0).multinomial(BLOCKS, np.ones(BLOCKS) / BLOCKS, RESAMPLES)
    moves_deg = turns_deg[(blocks @ draws.T).argmin(axis=0)] - turns_deg[blocks.sum(1).argmin()]
    # Turns that no reading tells apart tie in every draw, so they are counted apart.
    ties_deg = turns_deg[losses.sum(axis=1) <= losses.sum(axis=1).min() + 1]
    return float(max(np.percentile(np.abs(moves_deg), 90), np.ptp(ties_deg) / 2))


def _beam(station: Station, reading: Reading) -> Weights | None:
    if reading.steered_deg:
        right, up = np.radians(reading.steered_deg)
        in_panel = np.array([np.cos(right) * np.cos(up), -np.sin(right) * np.cos(up), np.sin(up)])
        direction = in_panel @ panel_axes(station.heading_deg, station.tilt_deg)
        return steer(station.array, beamwidth_axes(station) @ direction)
    fits = reading.weights is not None and len(reading.weights) == station.array.size
    return reading.weights if fits else None


def _gains(
    station: Station, at_m: Points, paths: Paths, beams: list[Weights | None], turns_deg: Floats
) -> Floats:
    """[turn, reading]. A beam that was not recorded is taken to follow the strongest path."""
    directions = _directions(station, at_m, paths)
    apertures = np.linalg.norm(beamwidth_axes(station), axis=1)
    blur = apertures.max() * POSITION_ERROR_M / np.linalg.norm(at_m - station.position_m, axis=1)
    flat = directions.reshape(-1, 3)
    stated = element_gain(Antenna.of(station), flat)
    turned = np.repeat(paths[:, None], len(turns_deg), axis=1)  # [reading, turn, path, 4]
    turned[..., SPREAD] = np.hypot(turned[..., SPREAD], blur.clip(max=1)[:, None, None])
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
