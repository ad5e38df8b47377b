"""The report's pictures, as SVG to be placed in the page."""

import io
from collections.abc import Mapping

import numpy as np
import shapely.plotting
from matplotlib import colormaps
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from beamckm_ros.evaluation.baselines import NO_STATION, Service
from beamckm_ros.evaluation.metrics import rate_bps_per_hz, station_changes
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.site import Site

# Okabe and Ito's colours, which stay distinct to the colour-blind.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def station_colour(index: int) -> str:
    return "#000000" if index == NO_STATION else PALETTE[index % len(PALETTE)]


def city_chart(site: Site, true_m: NDArray[np.float64], service: Service) -> str:
    """The buildings from above, and the flight in the colour of the serving station."""
    figure = Figure(figsize=(7.4, 6.4), layout="constrained")
    axes = figure.subplots()
    half_m = site.area.size_m / 2
    footprints = site.footprints.around(half_m * np.array([-1, -1, 1, 1]))
    order = np.argsort(footprints.heights_m)
    roofs = PatchCollection(
        [shapely.plotting.patch_from_polygon(outline) for outline in footprints.outlines[order]],
        array=footprints.heights_m[order], cmap=colormaps["Greys"], linewidths=0,
        norm=Normalize(-10, 2.5 * true_m[:, 2].max()),
    )  # fmt: skip
    axes.add_collection(roofs)
    figure.colorbar(roofs, label="building height, m", shrink=0.6).ax.set_ylim(bottom=0)
    legs = np.stack([true_m[:-1, :2], true_m[1:, :2]], axis=1)
    colours = [station_colour(index) for index in service.station[1:]]
    axes.add_collection(LineCollection(list(legs), colors=colours, lw=4, capstyle="round"))
    marks = (
        ("start", true_m[:1], {"marker": "s", "color": "black"}),
        ("handover", true_m[station_changes(service)], {"fc": "white", "ec": "black", "s": 28}),
        ("link lost", true_m[service.snr_db <= LOST_SNR_DB], {"marker": "x", "color": "black"}),
    )
    for label, points_m, style in marks:
        if len(points_m):
            axes.scatter(points_m[:, 0], points_m[:, 1], label=label, zorder=3, **style)
    for index, station in enumerate(site.stations):
        at_m, colour = tuple(station.position_m[:2]), station_colour(index)
        axes.scatter(at_m[0], at_m[1], s=150, marker="^", color=colour, ec="white", zorder=4)
        axes.annotate(
            station.id, at_m, (0, 11), textcoords="offset points", ha="center", color=colour,
            weight="bold", bbox={"fc": "white", "ec": "none", "alpha": 0.85, "pad": 1.5},
        )  # fmt: skip
    axes.set(xlim=(-half_m, half_m), ylim=(-half_m, half_m), aspect="equal")
    axes.set(xlabel="east, m", ylabel="north, m")
    axes.legend(loc="lower left", ncols=3)
    return _svg(figure)


def rate_chart(
    time_s: NDArray[np.float64], services: Mapping[str, Service], oracle: Service
) -> str:
    """One panel for each policy, under the oracle's rate, in the colour of the serving station."""
    figure = Figure(figsize=(9, 0.6 + 1.5 * len(services)), layout="constrained")
    panels = figure.subplots(len(services), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (title, service) in zip(panels, services.items(), strict=True):
        rate = rate_bps_per_hz(service)
        for index in np.unique(service.station):
            mine = np.where(service.station == index, rate, 0)
            axes.fill_between(time_s, mine, step="mid", color=station_colour(index), lw=0)
        axes.step(time_s, rate_bps_per_hz(oracle), where="mid", color="black", lw=0.8)
        axes.set_title(title, loc="left", fontsize="medium")
        axes.set(ylabel="bit/s/Hz", xlim=(0, time_s[-1]))
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set(xlabel="time, s", ylim=(0, None))
    return _svg(figure)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
