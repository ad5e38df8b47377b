"""The multipath prior on several plausible cities, and what they agree on."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.radio.compiled import THREADS, inlined, kernel
from beamckm_ros.radio.diffraction import Rays
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.paths import (
    LEFT,
    POWER,
    SLOTS,
    SPREAD,
    UP,
    Paths,
    Sums,
    empty_sums,
    gather_path,
    strongest,
)
from beamckm_ros.radio.prior import launch
from beamckm_ros.site import Station
from beamckm_ros.site.buildings import Footprints

BLUR_CELLS = 3.0
MEAN_PATHS = 6
MOST_CELLS = 900_000  # at a time; each needs 64 bytes for every city, and 256 for every thread

Powers = NDArray[np.float32]  # [cell, slot, city]


class Consensus(NamedTuple):
    """Each is [layer, north, east, path, 4]."""

    median: Paths  # the best guess in decibels
    mean: Paths  # it also holds the paths that few of the cities have


def consensus(
    cities: Sequence[Footprints],
    station: Station,
    grid: Grid,
    carrier_hz: float,
    density: float = 1.0,
) -> Consensus:
    """Of an odd number of cities, each with rays of its own, `density` times the prior's."""
    parts = min(math.ceil(math.prod(grid.shape) / MOST_CELLS), len(grid.heights_m))
    blocks = [
        _of_layers(cities, station, grid._replace(heights_m=heights_m), carrier_hz, density)
        for heights_m in np.array_split(grid.heights_m, parts)
    ]
    return Consensus(*map(np.concatenate, zip(*blocks, strict=True)))


def _of_layers(
    cities: Sequence[Footprints], station: Station, grid: Grid, carrier_hz: float, density: float
) -> list[Paths]:
    count, cells = len(cities), math.prod(grid.shape)
    mean, powers = empty_sums(cells), np.zeros((cells, SLOTS, count), np.float32)
    spare = [empty_sums(cells) for _ in range(THREADS)]

    def trace(city: int, before: Future[None]) -> None:
        sums = spare[city % THREADS]
        # Reflections are all but converged at the prior's density.
        rays = Rays(min(density, 1.0), density, (city + 0.5) / count, BLUR_CELLS)
        launch(sums, cities[city], station, grid, carrier_hz, rays)
        before.result()  # in order, so that the result does not depend on the threads
        _pool(mean, powers, sums, city)

    threads = ThreadPoolExecutor(THREADS)
    try:
        last = threads.submit(lambda: None)
        for city in range(count):
            last = threads.submit(trace, city, last)
        last.result()
    finally:
        threads.shutdown(cancel_futures=True)  # Ctrl-C does not wait for the other cities
    median = spare[0]
    _medians(median, mean, powers)
    kept = strongest(median, station.array), strongest(mean, station.array, MEAN_PATHS)
    return [paths.reshape(*grid.shape, -1, 4) for paths in kept]


@kernel
def _pool(mean: Sums, powers: Powers, sums: Sums, city: int) -> None:
    """Move one city's paths into the mean, and note the power that it gives to each slot."""
    rest, count = SLOTS - 1, powers.shape[2]
    for cell in range(len(sums)):
        for own in range(SLOTS):
            power = sums[cell, own, POWER]
            if power == 0:
                continue
            share, variance = np.float32(power / count), sums[cell, own, SPREAD] / power
            slot = gather_path(
                mean, cell, share, sums[cell, own, LEFT], sums[cell, own, UP], variance, own == rest
            )
            if slot != rest and mean[cell, slot, POWER] == share:  # any earlier path has left it
                for earlier in range(city + 1):
                    powers[cell, rest, earlier] += powers[cell, slot, earlier]
                    powers[cell, slot, earlier] = 0
            powers[cell, slot, city] += power
            sums[cell, own, POWER] = sums[cell, own, SPREAD] = 0


@inlined
def _median(values: NDArray[np.float32]) -> float:
    """Of an odd number of values, which it sorts."""
    for i in range(1, len(values)):
        value = values[i]
        while i and values[i - 1] > value:
            values[i] = values[i - 1]
            i -= 1
        values[i] = value
    return float(values[len(values) // 2])


@kernel
def _medians(median: Sums, mean: Sums, powers: Powers) -> None:
    """The mean's paths, each at its median power."""
    for cell in range(len(mean)):
        for slot in range(SLOTS):
            if mean[cell, slot, POWER] > 0:
                power = _median(powers[cell, slot])
                median[cell, slot, POWER] = power
                median[cell, slot, LEFT] = mean[cell, slot, LEFT]
                median[cell, slot, UP] = mean[cell, slot, UP]
                median[cell, slot, SPREAD] = (
                    mean[cell, slot, SPREAD] * power / mean[cell, slot, POWER]
                )
