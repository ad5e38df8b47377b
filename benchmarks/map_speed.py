"""Building and opening a map, beside Sionna RT at 10⁷ rays, as ratios from one run.

usage: map_speed.py CITY.geojson [--large] [--map-error 1]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cities import city_site

from beamckm_ros import build_map

OPEN = "import sys, beamckm_ros as b; b.build_map(b.load_site(sys.argv[1]))"


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def sionna_s(site):
    """Sionna's own solver, on one layer of each station, times the number of layers."""
    import sionna.rt as rt

    from beamckm_ros.radio.tracer import build_scene

    scene, solver, size_m = (
        build_scene(site.footprints, site.carrier_hz),
        rt.RadioMapSolver(),
        site.area.size_m,
    )
    scene.frequency = site.carrier_hz
    scene.tx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")

    def solve(station, up_m, rays):
        scene.remove("tx")
        scene.add(rt.Transmitter("tx", station.position_m.tolist()))
        solver(
            scene, center=[0, 0, up_m], orientation=[0, 0, 0], size=[size_m] * 2,
            cell_size=[site.area.cell_m] * 2, samples_per_tx=rays, refraction=False,
            diffraction=True,
        ).path_gain.numpy()  # fmt: skip

    solve(site.stations[0], 50.0, 1000)  # compiles
    layers = zip(site.stations, (30.0, 70.0, 110.0), strict=True)
    return len(site.area.heights_m) * seconds(lambda: [solve(*layer, 10**7) for layer in layers])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("city", type=Path)
    parser.add_argument("--large", action="store_true", help="instead: 2 km and 30 stations")
    parser.add_argument("--map-error", type=float, default=0.0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["BEAMCKM_CACHE_DIR"], folder = name, Path(name)
        if options.large:
            site = city_site(options.city, folder, 30, 2048, options.map_error)
            spent_s = seconds(
                lambda: build_map(site, progress=lambda *done: print(*done, flush=True))
            )
            peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(f"{spent_s:.0f} s, at most {peak_gb:.1f} GB in memory")
            return
        build_map(
            city_site(options.city, folder, stations=1, size_m=64, map_error=options.map_error)
        )  # compiles
        site = city_site(options.city, folder, map_error=options.map_error)
        costs_s = {
            source: seconds(lambda s=source: build_map(site, s))
            for source in ("prior", "diffusion")
        }
        command = [sys.executable, "-c", OPEN, site.buildings.with_suffix(".yaml")]
        print(f"cached: {seconds(lambda: build_map(site)):.3f} s", end="; ")
        print(f"{seconds(lambda: subprocess.run(command, check=True)):.2f} s in a new interpreter")
        traced_s = sionna_s(site)
        for source, cost_s in costs_s.items():
            print(f"{source}: {cost_s:.1f} s, {traced_s / cost_s:.0f} times faster than Sionna")


if __name__ == "__main__":
    main()
