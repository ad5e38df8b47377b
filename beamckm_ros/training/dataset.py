"""Making a data set: stations placed in real cities, and traced with Sionna RT."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import shapely

from beamckm_ros.files import read_limited
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.sionna_check import require_sionna
from beamckm_ros.site import Area, Array, Site, Station, load_site
from beamckm_ros.site.building_file import MAX_FILE_MB, BuildingFile, projected
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.site.frames import LocalFrame
from beamckm_ros.site.schema import Origin, Position
from beamckm_ros.training.samples import Sample

TRUTH_PATHS = 12
ARRAYS = [(16, 1)] * 7 + [(8, 1), (32, 1), (4, 4), (4, 4), (8, 8)]
CARRIERS_HZ = [2.4e9] * 6 + [0.9e9, 3.5e9, 5.8e9, 28e9]


def make_dataset(
    sources: Sequence[Path],
    out: Path,
    samples: int,
    layers: int = 2,
    rays: int = 4_000_000,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Trace samples from each source in turn: a city's GeoJSON, or a site file.

    A sample is named after all that makes it, so a stopped run resumes and nothing is replaced.
    """
    recipe = f"{layers} {rays} {seed}".encode()
    digests = [hashlib.sha256(read_limited(s, MAX_FILE_MB) + recipe).hexdigest() for s in sources]
    require_sionna()
    from beamckm_ros.radio import tracer

    for number in range(samples):
        source, digest = sources[number % len(sources)], digests[number % len(sources)]
        path = out / f"sample-{number:05}-{digest[:8]}.safetensors"
        if not path.exists():
            rng = np.random.default_rng([seed, number])
            if source.suffix.lower() in (".yaml", ".yml"):
                site, footprints = _from_site(source, number // len(sources))
            else:
                site, footprints = _from_city(source, rng)
            # One height from each band; low ones more often, since more links are blocked there.
            bands = (np.arange(layers) + rng.random(layers)) / layers
            heights_m = site.area.min_up_m * (site.area.max_up_m / site.area.min_up_m) ** bands
            station = site.stations[0]
            grid = Grid.around(station, site.area, heights_m)
            scene = tracer.build_scene(footprints, site.carrier_hz)
            truth = tracer.trace_paths(scene, station, grid, site.carrier_hz, rays, TRUTH_PATHS)
            Sample(site, footprints, heights_m, truth, rays).save(path)
        if progress:
            progress(number + 1, samples)


def _from_site(path: Path, turn: int) -> tuple[Site, Footprints]:
    site = load_site(path)
    station = site.stations[turn % len(site.stations)]
    footprints = site.footprints.around(
        Grid.around(station, site.area).bounds_with(station.position_m)
    )
    return site.model_copy(update={"stations": (station,)}), footprints


@cache
def read_city(path: Path) -> tuple[Origin, Footprints]:
    """A city's middle, and its buildings in metres from there."""
    city = BuildingFile.read(path).geodetic()
    lon, lat = np.median(shapely.get_coordinates(city.outlines), axis=0)
    return Origin(lat=lat, lon=lon), projected(city, LocalFrame(lat, lon))


def _from_city(path: Path, rng: np.random.Generator) -> tuple[Site, Footprints]:
    """A random district, turned, resized and simplified so that a few cities stand for many."""
    origin, city = read_city(path)
    centres_m = shapely.get_coordinates(shapely.centroid(city.outlines))
    centre_m = rng.uniform(*np.quantile(centres_m, [0.25, 0.75], axis=0))
    widen, lift = np.exp(rng.uniform(0, [0.8, 0.9])) if rng.random() < 0.5 else (1.0, 1.0)
    turn = widen * np.exp(2j * np.pi * rng.random())
    matrix = np.array([[turn.real, turn.imag], [-turn.imag, turn.real]])
    outlines = shapely.transform(city.outlines, lambda points: (points - centre_m) @ matrix)
    outlines = shapely.simplify(outlines, rng.uniform(0, 0.5))
    kept = shapely.area(outlines) > rng.uniform(0, 10)
    area = Area()
    footprints = Footprints.repaired(outlines[kept], lift * city.heights_m[kept])
    footprints = footprints.around(area.size_m / 2 * np.array([-1, -1, 1, 1]))
    station = _place_station(footprints, area, rng)
    carrier_hz = rng.choice(CARRIERS_HZ)
    site = Site(
        name=path.stem, origin=origin, area=area, carrier_hz=carrier_hz, stations=(station,)
    )
    return site, footprints


def _place_station(footprints: Footprints, area: Area, rng: np.random.Generator) -> Station:
    """A street pole, or a mast on a low roof."""
    places_m = rng.uniform(-0.4, 0.4, (400, 2)) * area.size_m
    roof_m = footprints.roof_m(places_m)
    clear = footprints.roof_m(places_m, margin_m=rng.uniform(2, 7)) == roof_m
    on_roof = rng.random() < 0.35
    wanted = (roof_m > 8) & (roof_m < 45) if on_roof else roof_m == 0
    in_town = footprints.roof_m(places_m, margin_m=30) > 0
    best = np.argmax(4 * clear + 2 * wanted + in_town)
    up_m = roof_m[best] + rng.uniform(2, 7) if roof_m[best] else rng.uniform(6, 15)
    columns, rows = rng.choice(ARRAYS).tolist()
    sectored = rng.random() < (0.5 if rows > 1 else 0.1)
    return Station(
        id="station",
        position=Position(east_m=places_m[best, 0], north_m=places_m[best, 1], up_m=up_m),
        heading_deg=np.degrees(np.arctan2(*-places_m[best])) + rng.uniform(-60, 60),
        tilt_deg=rng.uniform(-10, 25) if rows > 1 else 0,
        array=Array(columns=columns, rows=rows, element="3gpp" if sectored else "isotropic"),
    )
