"""A picture of a map: the best SNR and the best station, at a few heights."""

from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from beamckm_ros.evaluation.charts import station_colour
from beamckm_ros.files import atomic_path
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.radio.covariance import peak_gain

HEIGHTS = 4
MOST_PIXELS = 256


def best_snr_db(channel_map: ChannelMap, positions_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """[station, n]: with each station's beam along its strongest path."""
    site = channel_map.site
    return np.array(
        [
            10
            * np.log10(peak_gain(channel_map.fields[s.id].paths_at(positions_m), s.array) + 1e-25)
            + (s.power_dbm - site.noise_dbm)
            for s in site.stations
        ]
    )


def draw_coverage(channel_map: ChannelMap, path: Path) -> None:
    site, half_m = channel_map.site, channel_map.site.area.size_m / 2
    pixels = min(site.area.cells, MOST_PIXELS)
    axis_m = (np.arange(pixels) + 0.5) * 2 * half_m / pixels - half_m
    ground_m = np.stack(np.meshgrid(axis_m, axis_m), axis=-1).reshape(-1, 2)
    roof_m = site.footprints.roof_m(ground_m)
    heights_m = np.unique(np.geomspace(site.area.min_up_m, site.area.max_up_m, HEIGHTS).round(1))
    stations = ListedColormap([station_colour(index) for index in range(len(site.stations))])

    figure = Figure(figsize=(1.5 + 3.4 * len(heights_m), 7.2), layout="constrained")
    figure.suptitle(f"{site.name}: forecast by {channel_map.source}", parse_math=False)
    panels = figure.subplots(2, len(heights_m), sharex=True, sharey=True, squeeze=False)
    for (above, below), up_m in zip(panels.T, heights_m, strict=True):
        snr_db = best_snr_db(channel_map, np.c_[ground_m, np.full(len(ground_m), up_m)])
        best_db, indoors = snr_db.max(axis=0), roof_m >= up_m
        for axes, values, hidden, style in (
            (above, best_db, indoors, {"vmin": LOST_SNR_DB, "vmax": 50}),
            (below, snr_db.argmax(axis=0), indoors | (best_db <= LOST_SNR_DB),
             {"cmap": stations, "vmin": -0.5, "vmax": stations.N - 0.5, "alpha": 0.6}),
        ):  # fmt: skip
            image = np.ma.array(values, mask=hidden).reshape(pixels, pixels)
            axes.imshow(
                image, origin="lower", extent=(-half_m, half_m) * 2, interpolation="none", **style
            )
            for index, station in enumerate(site.stations):
                axes.scatter(
                    *station.position_m[:2], marker="^", color=station_colour(index), ec="black"
                )
        for station in site.stations:
            below.annotate(
                station.id, station.position_m[:2], (0, 6), textcoords="offset points", ha="center"
            )
        served_pct = 100 * np.sum(~indoors & (best_db > LOST_SNR_DB)) / max(np.sum(~indoors), 1)
        above.set_title(f"{up_m:g} m up: {served_pct:.0f}% served")
        below.set(title="best station", xlabel="east, m")
    for axes in panels[:, 0]:
        axes.set_ylabel("north, m")
    figure.colorbar(panels[0, 0].images[0], ax=panels[0], label="best SNR, dB")
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)
