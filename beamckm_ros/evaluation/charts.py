"""The report's pictures, as SVG to be placed in the page."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely.plotting
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from beamckm_ros.evaluation.baselines import NO_STATION, Service
from beamckm_ros.evaluation.metrics import rate_bps_per_hz, station_changes
from beamckm_ros.evaluation.outcome import Outcome
from beamckm_ros.evaluation.stretches import WEAK_SNR_DB
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.sim.world import SLOT_S

# Okabe and Ito's colours, which stay distinct to the colour-blind.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MOST_SHAPES = 3000  # more are drawn as pixels
MOST_BINS = 900  # along time; in a longer flight each shows its worst slot
NARROWEST_VIEW_M = 600.0
GAP_S = 5 * SLOT_S


def station_colour(index: int) -> str:
    return "#000000" if index == NO_STATION else PALETTE[index % len(PALETTE)]


def city_chart(outcome: Outcome) -> str:
    """The buildings from above, and the flight in the colour of the serving station."""
    site, true_m, service = outcome.site, outcome.true_m, outcome.services["controller"]
    flown_m = true_m if outcome.flown_m is None else outcome.flown_m
    figure = Figure(figsize=(7.4, 6.4), layout="constrained")
    axes, (low_m, high_m) = figure.subplots(), _view_m(outcome)
    footprints = site.footprints.around(np.r_[low_m, high_m])
    if len(footprints):
        order = np.argsort(footprints.heights_m)
        roofs = PatchCollection(
            [shapely.plotting.patch_from_polygon(shape) for shape in footprints.outlines[order]],
            array=footprints.heights_m[order], cmap=colormaps["Greys"], linewidths=0,
            norm=Normalize(-10, 2.5 * max(true_m[:, 2].max(), 4)),
            rasterized=len(order) > MOST_SHAPES,
        )  # fmt: skip
        axes.add_collection(roofs)
        figure.colorbar(roofs, label="building height, m", shrink=0.6).ax.set_ylim(bottom=0)
    if len(flown_m) > len(true_m):
        axes.plot(*flown_m[:, :2].T, ":", color="black", lw=1, label="outside the map")
    for index, slots in _runs(outcome.time_s, service):
        axes.plot(*true_m[slots, :2].T, color=station_colour(index), lw=4, solid_capstyle="round")
    lost = service.snr_db <= LOST_SNR_DB
    marks = (
        ("start", flown_m[:1], {"marker": "s", "color": "black"}),
        ("weak", true_m[~lost & (service.snr_db < WEAK_SNR_DB)], {"marker": ".", "color": "red"}),
        ("handover", true_m[station_changes(service)], {"fc": "white", "ec": "black", "s": 28}),
        ("link lost", true_m[lost], {"marker": "x", "color": "red"}),
    )
    for label, points_m, style in marks:
        if len(points_m):
            many = len(points_m) > MOST_SHAPES
            axes.scatter(*points_m[:, :2].T, label=label, zorder=3, rasterized=many, **style)
    for index, station in enumerate(site.stations):
        at_m, colour = tuple(station.position_m[:2]), station_colour(index)
        axes.scatter(at_m[0], at_m[1], s=150, marker="^", color=colour, ec="white", zorder=4)
        axes.annotate(
            station.id, at_m, (0, 11), textcoords="offset points", ha="center", color=colour,
            weight="bold", bbox={"fc": "white", "ec": "none", "alpha": 0.85, "pad": 1.5},
        )  # fmt: skip
    axes.set(xlim=(low_m[0], high_m[0]), ylim=(low_m[1], high_m[1]), aspect="equal")
    axes.set(xlabel="east, m", ylabel="north, m")
    axes.legend(loc="lower left", ncols=5, fontsize="small", columnspacing=1)
    return _svg(figure)


def _view_m(outcome: Outcome) -> NDArray[np.float64]:
    """[(south-west, north-east), 2]: the site or, of a large one, the square round the flight."""
    site_m = outcome.site.area.size_m
    low_m, high_m = np.percentile(outcome.true_m[:, :2], [0, 100], axis=0)
    half_m = min(max(0.6 * (high_m - low_m).max(), NARROWEST_VIEW_M / 2), site_m / 2)
    centre_m = np.clip((low_m + high_m) / 2, half_m - site_m / 2, site_m / 2 - half_m)
    return centre_m + half_m * np.array([[-1], [1]])


def link_chart(outcome: Outcome) -> str:
    """The SNR in the colour of the serving station, over the height."""
    figure = _strips(3.8, between=0.1)
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    time_s, link, floor_db = outcome.time_s, outcome.services["controller"], LOST_SNR_DB - 4
    _fill(above, time_s, link, np.maximum(link.snr_db, floor_db), floor_db)
    _outline(above, time_s, np.maximum(outcome.oracle.snr_db, floor_db))
    above.axhline(WEAK_SNR_DB, color="red", lw=0.8, ls="--")
    above.axhline(LOST_SNR_DB, color="red", lw=0.8)
    above.set(ylabel="SNR, dB", ylim=(floor_db, None))
    _outline(below, time_s, outcome.true_m[:, 2])
    below.set(ylabel="up, m", xlabel="time, s", ylim=(0, 1.15 * outcome.true_m[:, 2].max() + 1))
    return _svg(figure)


def rate_chart(
    time_s: NDArray[np.float64], services: Mapping[str, Service], oracle: Service
) -> str:
    """One panel for each policy, under the oracle's rate, in the colour of the serving station."""
    figure = _strips(0.6 + 1.5 * len(services), between=0.35)
    panels = figure.subplots(len(services), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (title, service) in zip(panels, services.items(), strict=True):
        _fill(axes, time_s, service, rate_bps_per_hz(service), 0)
        _outline(axes, time_s, rate_bps_per_hz(oracle))
        axes.set_title(title, loc="left", fontsize="medium")
        axes.set(ylabel="bit/s/Hz")
    panels[-1].set(xlabel="time, s", ylim=(0, None))
    return _svg(figure)


def rss_chart(outcome: Outcome) -> str:
    """Measured against predicted, before and after each station's fit."""
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    stated, fitted = figure.subplots(1, 2, sharex=True, sharey=True)
    for fit in outcome.fits:
        style = {"s": 9, "lw": 0, "alpha": 0.6, "rasterized": True}
        colour = station_colour(outcome.site.stations.index(fit.station))
        stated.scatter(fit.predicted_dbm, fit.measured_dbm, color=colour, **style)
        fitted.scatter(fit.fitted_dbm, fit.measured_dbm, color=colour, **style)
    span_dbm = np.percentile([*stated.get_xlim(), *stated.get_ylim()], [0, 100])
    for axes, title in ((stated, "As the site file says"), (fitted, "With the estimates")):
        axes.plot(span_dbm, span_dbm, color="black", lw=0.8)
        axes.set(title=title, xlabel="predicted RSS, dBm", xlim=span_dbm, ylim=span_dbm)
    stated.set(ylabel="measured RSS, dBm")
    return _svg(figure)


def _strips(height_in: float, between: float) -> Figure:
    """For panels over time. Working out their margins would take as long as drawing them."""
    figure = Figure(figsize=(9, height_in))
    figure.subplots_adjust(0.07, 0.5 / height_in, 0.99, 1 - 0.3 / height_in, hspace=between)
    return figure


def _runs(time_s: NDArray[np.float64], service: Service) -> list[tuple[int, NDArray[np.intp]]]:
    """(station, slots) for each unbroken stay, with the slot before so that they join up."""
    gaps = np.diff(time_s) > GAP_S
    starts = np.flatnonzero(gaps | (np.diff(service.station) != 0)) + 1
    firsts, ends = np.r_[0, starts - ~gaps[starts - 1]], np.r_[starts, len(time_s)]
    return [
        (service.station[end - 1], np.arange(first, end))
        for first, end in zip(firsts, ends, strict=True)
    ]


def _bins(time_s: NDArray[np.float64], values: NDArray[np.float64]) -> tuple[Any, Any, Any]:
    """Edges, and the lowest value and its slot between each two; NaN where there is no slot."""
    slots = np.rint((time_s - time_s[0]) / SLOT_S).astype(int)
    width = slots[-1] // MOST_BINS + 1
    bins = slots // width
    order = np.lexsort((values, bins))
    lowest = order[np.unique(bins[order], return_index=True)[1]]
    levels, which = np.full(bins[-1] + 1, np.nan), np.zeros(bins[-1] + 1, int)
    levels[bins[lowest]], which[bins[lowest]] = values[lowest], lowest
    return time_s[0] + SLOT_S * (width * np.arange(len(levels) + 1) - 0.5), levels, which


def _fill(
    axes: Axes, time_s: NDArray[np.float64], service: Service, values: Any, floor: float
) -> None:
    edges_s, levels, slots = _bins(time_s, values)
    for index in np.unique(service.station[slots]):
        mine = np.where((service.station[slots] == index) & ~np.isnan(levels), levels, floor)
        steps = np.repeat(edges_s, 2)[1:-1], np.repeat(mine, 2)
        axes.fill_between(*steps, floor, color=station_colour(index), lw=0)


def _outline(axes: Axes, time_s: NDArray[np.float64], values: NDArray[np.float64]) -> None:
    edges_s, levels, _ = _bins(time_s, values)
    axes.plot(np.repeat(edges_s, 2)[1:-1], np.repeat(levels, 2), color="black", lw=0.8)
    axes.set(xlim=edges_s[[0, -1]])
    axes.spines[["top", "right"]].set_visible(False)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", dpi=150, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
