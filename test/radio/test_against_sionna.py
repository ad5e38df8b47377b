"""Our maps against Sionna's own precoded radio map, which shares no array code with them."""

import numpy as np
import pytest
from block_site import blocks, db, station

from beamckm_ros import build_map
from beamckm_ros.radio.arrays import point_at, random_beams
from beamckm_ros.radio.grid import Grid

rt = pytest.importorskip("sionna.rt", reason="needs the raytrace extra")
mi = pytest.importorskip("mitsuba")


def sionna_gain_db(site, weights):
    from beamckm_ros.radio.tracer import build_scene

    (station,), scene = site.stations, build_scene(site.footprints, site.carrier_hz)
    scene.frequency = site.carrier_hz
    scene.tx_array = rt.PlanarArray(
        num_rows=station.array.rows, num_cols=station.array.columns, polarization="V",
        pattern={"3gpp": "tr38901", "isotropic": "iso"}[station.array.element],
    )  # fmt: skip
    heading, tilt = np.radians([station.heading_deg, station.tilt_deg])
    ahead = np.array([np.sin(heading), np.cos(heading), np.tan(tilt)])
    at_m = station.position_m
    scene.add(rt.Transmitter("tx", at_m.tolist(), look_at=(at_m + 100 * ahead).tolist()))
    radio_map = rt.RadioMapSolver()(
        scene, center=[0, 0, 30], orientation=[0, 0, 0], size=[192, 192], cell_size=[4, 4],
        precoding_vec=(mi.Float(weights.real.tolist()), mi.Float(weights.imag.tolist())),
        samples_per_tx=1_000_000, refraction=False, diffraction=True,
    )  # fmt: skip
    return db(np.nan_to_num(radio_map.path_gain.numpy()[0]))


@pytest.mark.parametrize(
    ("array", "tilt_deg", "carrier_hz", "sources"),
    [
        (
            {"columns": 4, "rows": 4, "element": "3gpp"},
            20,
            3.5e9,
            ("prior", "diffusion", "raytrace"),
        ),
        ({"columns": 16}, 0, 28e9, ("prior", "diffusion")),
    ],
)
def test_a_beam_lands_where_sionna_puts_it(tmp_path, array, tilt_deg, carrier_hz, sources):
    site = blocks(
        tmp_path,
        carrier_hz=carrier_hz,
        area={"size_m": 192, "min_up_m": 30, "max_up_m": 30},
        stations=[station("a", -70, 0, 65, tilt_deg=tilt_deg, array=array)],
    )
    panel = site.stations[0]
    centres_m = Grid.around(panel, site.area).centres_m(30)
    wild = random_beams(panel.array, 4, np.random.default_rng(0)).sum(axis=0)
    for weights in (point_at(panel, (-10, 35, 30)), wild / np.linalg.norm(wild)):
        true_db = sionna_gain_db(site, weights)
        live = true_db > true_db.max() - 45
        for source in sources:
            channel_map = build_map(site, source)
            assert channel_map.source == source
            error_db = np.abs(channel_map.gain_db("a", weights, centres_m) - true_db)[live]
            mirrored_db = np.abs(channel_map.gain_db("a", weights.conj(), centres_m) - true_db)[
                live
            ]
            assert np.median(error_db) < 0.7 < 2.5 < np.median(mirrored_db)
