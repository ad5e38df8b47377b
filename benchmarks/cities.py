"""Sites and flights for the benchmarks, made from any city's GeoJSON."""

import json
from functools import lru_cache

import numpy as np
import shapely
import yaml
from scipy.ndimage import uniform_filter1d
from scipy.sparse import csgraph, diags, identity, kron

from beamckm_ros import load_site
from beamckm_ros.radio.grid import Grid
from beamckm_ros.site.frames import LocalFrame
from beamckm_ros.training.dataset import read_city
from beamckm_ros.training.examples import surveyed


def city_site(city, folder, stations=3, size_m=512, map_error=0.0, **more):
    """10 m poles in the streets, spread over the area and facing its middle.

    The city is repeated as often as the area needs.
    """
    origin, true = read_city(city)
    period_m = np.diff(shapely.total_bounds(true.outlines).reshape(2, 2), axis=0)[0]
    reach = round(size_m / period_m.min() / 2)
    shifts_m = [
        period_m * (i, j) for i in range(-reach, reach + 1) for j in range(-reach, reach + 1)
    ]
    tiles = [shapely.transform(true.outlines, lambda p, by=by: p + by) for by in shifts_m]
    true = type(true)(np.concatenate(tiles), np.tile(true.heights_m, len(tiles)))
    true = true[shapely.area(true.outlines) > 5].around(size_m / 2 * np.array([-1, -1, 1, 1]))

    rng = np.random.default_rng(0)
    places_m = rng.uniform(-0.45, 0.45, (3000, 2)) * size_m
    places_m = places_m[true.roof_m(places_m, margin_m=5) == 0]
    turns = np.arange(stations) + 0.5
    aims = 0.42 * size_m * np.sqrt(turns / stations) * np.exp(2.39996j * turns)  # a sunflower
    poles_m = places_m[np.abs(aims[:, None] - places_m @ [1, 1j]).argmin(axis=1)].round(1).tolist()

    known = surveyed(true, map_error, rng)
    outlines = shapely.transform(known.outlines, LocalFrame(origin.lat, origin.lon).to_lon_lat_deg)
    features = [
        {
            "type": "Feature",
            "properties": {"height": round(height_m, 2)},
            "geometry": json.loads(text),
        }
        for text, height_m in zip(shapely.to_geojson(outlines), known.heights_m, strict=True)
    ]
    path = folder / f"{city.stem}-{map_error}.yaml"
    path.with_suffix(".geojson").write_text(json.dumps({"features": features}))
    site = {
        "name": city.stem,
        "origin": origin.model_dump(),
        "buildings": path.with_suffix(".geojson").name,
        "area": {"size_m": size_m},
        "stations": [
            {
                "id": f"s{number}",
                "position": {"east_m": east_m, "north_m": north_m, "up_m": 10},
                "heading_deg": float(np.degrees(np.arctan2(-east_m, -north_m))),
            }
            for number, (east_m, north_m) in enumerate(poles_m)
        ],
    }
    path.write_text(yaml.safe_dump(site | more))
    return load_site(path)


@lru_cache
def _roofs(site):
    grid = Grid.around(site.stations[0].model_copy(update={"range_m": 1e6}), site.area)
    centres_m = grid.centres_m(0)[..., :2]
    return centres_m.reshape(-1, 2), site.footprints.roof_m(centres_m, margin_m=4).ravel()


def tour_m(site, flown_m, climbs, rng, up_m=None):
    """[slot, 3] along a tour between random points, round whatever stands in the way."""
    centres_m, roof_m = _roofs(site)
    up_m = up_m or rng.uniform(30, 75)
    line = diags([1.0, 1.0], [-1, 1], (site.area.cells,) * 2)
    same = identity(site.area.cells)
    open_air = diags((roof_m < up_m - 3).astype(float))
    graph = open_air @ (kron(line, same) + kron(same, line) + 2**0.5 * kron(line, line)) @ open_air
    graph.eliminate_zeros()
    district = csgraph.connected_components(graph)[1]
    cells = np.flatnonzero(district == np.bincount(district).argmax())
    route = [rng.choice(cells)]
    while len(route) * site.area.cell_m < 1.2 * flown_m[-1]:
        toward = csgraph.dijkstra(graph, indices=rng.choice(cells), return_predecessors=True)[1]
        while toward[route[-1]] >= 0:
            route.append(toward[route[-1]])
    corners_m = uniform_filter1d(centres_m[route], 3, axis=0)
    along_m = np.r_[0, np.linalg.norm(np.diff(corners_m, axis=0), axis=1).cumsum()]
    east_m, north_m = (np.interp(flown_m, along_m, axis) for axis in corners_m.T)
    # Up 40 m and down again every 200 m.
    return np.c_[east_m, north_m, up_m + climbs * 0.4 * np.abs((flown_m + 100) % 200 - 100)]
