"""A picture of a map: the best SNR and the best station, at each of some heights."""

import math
from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from beamckm_ros.errors import InputError
from beamckm_ros.evaluation.charts import station_colour
from beamckm_ros.files import atomic_path
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.radio.covariance import peak_gain
from beamckm_ros.site import Area

MOST_HEIGHTS = 48
COLUMNS = 6
MOST_PIXELS = 256


def best_snr_db(channel_map: ChannelMap, positions_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """[station, n]: with each station's beam along its strongest path."""
    site = channel_map.site
    snr = np.zeros((len(site.stations), len(positions_m)))
    for row, station in zip(snr, site.stations, strict=True):
        field = channel_map.fields[station.id]
        low_m, high_m = field.volume_m[:, :2]
        near = np.all((low_m <= positions_m[:, :2]) & (positions_m[:, :2] <= high_m), axis=1)
        budget = 10 ** ((station.power_dbm - site.noise_dbm) / 10)
        row[near] = budget * peak_gain(field.paths_at(positions_m[near]), station.array)
    return 10 * np.log10(snr + 1e-25)


def drawn_heights_m(area: Area, every_m: float) -> NDArray[np.float64]:
    span_m = area.max_up_m - area.min_up_m
    if not every_m > span_m / MOST_HEIGHTS:
        raise InputError(
            f"--every-m is {every_m:g}. Give more than {span_m / MOST_HEIGHTS:.2g}: one picture "
            f"holds {MOST_HEIGHTS} altitudes."
        )
    return np.linspace(area.min_up_m, area.max_up_m, math.ceil(span_m / every_m - 1e-9) + 1)


def draw_coverage(channel_map: ChannelMap, heights_m: NDArray[np.float64], path: Path) -> None:
    site, half_m = channel_map.site, channel_map.site.area.size_m / 2
    pixels = min(site.area.cells, MOST_PIXELS)
    axis_m = (np.arange(pixels) + 0.5) * 2 * half_m / pixels - half_m
    ground_m = np.stack(np.meshgrid(axis_m, axis_m), axis=-1).reshape(-1, 2)
    roof_m = site.footprints.roof_m(ground_m)
    colours = [station_colour(index) for index in range(len(site.stations))]
    stations_m = np.array([station.position_m[:2] for station in site.stations])

    columns, rows = min(len(heights_m), COLUMNS), math.ceil(len(heights_m) / COLUMNS)
    figure = Figure(figsize=(max(1.5 + 3.2 * columns, 7), 0.6 + 6.6 * rows), layout="constrained")
    figure.suptitle(
        f"{site.name}: forecast by {channel_map.source}\nGrey is a building; white has no link",
        parse_math=False,
    )
    panels = figure.subplots(2 * rows, columns, sharex=True, sharey=True, squeeze=False)
    pairs = list(zip(panels[::2].ravel(), panels[1::2].ravel(), strict=True))
    for (above, below), up_m in zip(pairs, heights_m, strict=False):
        snr_db = best_snr_db(channel_map, np.c_[ground_m, np.full(len(ground_m), up_m)])
        best_db, indoors = snr_db.max(axis=0), roof_m >= up_m
        served = ~indoors & (best_db > LOST_SNR_DB)
        buildings = (roof_m, indoors, {"cmap": ListedColormap(["#999999"])})
        by_station = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(colours) - 0.5}
        for axes, layer in (
            (above, (best_db, served, {"vmin": LOST_SNR_DB, "vmax": 50})),
            (below, (snr_db.argmax(axis=0), served, by_station | {"alpha": 0.7})),
        ):
            for values, shown, style in (layer, buildings):
                image = np.ma.array(values, mask=~shown).reshape(pixels, pixels)
                extent_m = (-half_m, half_m) * 2
                axes.imshow(image, origin="lower", extent=extent_m, interpolation="none", **style)
            axes.scatter(*stations_m.T, marker="^", color=colours, ec="black")
        for station, at_m in zip(site.stations, stations_m, strict=True):
            below.annotate(station.id, at_m, (0, 6), textcoords="offset points", ha="center")
        above.set_title(f"{up_m:.4g} m up: {served.sum() / max(np.sum(~indoors), 1):.0%} served")
        below.set(title="best station", xlabel="east, m")
    for unused in np.ravel(pairs[len(heights_m) :]):
        unused.set_visible(False)
    for axes in panels[:, 0]:
        axes.set_ylabel("north, m")
    figure.colorbar(panels[0, 0].images[0], ax=panels[0], label="best SNR, dB")
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)
