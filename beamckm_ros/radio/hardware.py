"""The beams that a station's hardware can make."""

from functools import cache

import numpy as np

from beamckm_ros.radio.arrays import Weights, steer, wide_beam
from beamckm_ros.site import Array, Station
from beamckm_ros.site.radios import Hardware

TURNS = 8  # common phases that are tried before rounding; a beam's gain does not depend on it


def dft_codebook(array: Array, per_beamwidth: int) -> Weights:
    """[beam, element]: columns from right to left, and within each, rows from the bottom up."""
    left, up = (
        np.arange(count * per_beamwidth) / per_beamwidth - count // 2 if count > 1 else [0.0]
        for count in (array.columns, array.rows)
    )
    return steer(array, np.dstack(np.meshgrid(left, up, indexing="ij")).reshape(-1, 2))


@cache
def codebook(array: Array, hardware: Hardware) -> Weights:
    """[beam, element]; empty if the hardware has none."""
    if hardware.dft_codebook:
        return dft_codebook(array, hardware.dft_codebook)
    phases_deg = np.reshape(hardware.codebook_deg or (), (-1, array.size))
    return np.asarray(np.exp(1j * np.radians(phases_deg)) / np.sqrt(array.size))


def phase_levels(hardware: Hardware) -> int:
    """0 if phases are not stepped."""
    return 2**hardware.phase_bits if hardware.phase_bits else 0


def phase_steps(weights: Weights, levels: int) -> np.ndarray:
    return np.rint(np.angle(weights) * levels / (2 * np.pi)).astype(int) % levels


def codebook_index(book: Weights, weights: Weights) -> int:
    """Of the beam most like these weights."""
    return int(np.abs(book @ weights.conj()).argmax())


def nearest_beam(station: Station, weights: Weights) -> Weights:
    """Of the beams that the station can make, the one most like these weights."""
    book = codebook(station.array, station.hardware)
    if levels := phase_levels(station.hardware):
        turns = np.exp(2j * np.pi / levels * np.arange(TURNS) / TURNS)
        steps = phase_steps(turns[:, None] * weights, levels)
        book = np.exp(2j * np.pi / levels * steps) / np.sqrt(len(weights))
    return book[codebook_index(book, weights)] if len(book) else weights


def can_make(station: Station, weights: Weights) -> bool:
    """Up to a phase that is common to all elements, and to rounding in transit."""
    aligned = weights * np.exp(-1j * np.angle(weights[0]))
    nearest = nearest_beam(station, aligned)
    return bool(np.allclose(nearest * np.exp(-1j * np.angle(nearest[0])), aligned, atol=1e-5))


def widest_beam(station: Station, last: Weights) -> Weights:
    """The beam with the lowest peak. A codebook may hold none wider than the last."""
    book = codebook(station.array, station.hardware)
    if not len(book):
        return nearest_beam(station, wide_beam(station.array))
    beams = np.vstack([last, book])
    peaks = np.abs(beams @ dft_codebook(station.array, 2).conj().T).max(axis=1)
    return np.asarray(beams[peaks.argmin()] if peaks.min() < 0.7 * peaks[0] else last)
