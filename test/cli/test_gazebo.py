import json
import shutil

import numpy as np
import pytest
from block_site import blocks_file
from ros_rig import BEAMCKM, Program

from beamckm_ros import InputError, load_site, read_flight
from beamckm_ros.nodes.gazebo_flight import prepare

pytestmark = pytest.mark.skipif(not shutil.which("gz"), reason="Gazebo is not on the PATH")
KEYS = {"uavs": [{"id": "u1"}], "controller": {"source": "prior"}}


def mission(folder, north_m):
    rows = [f"{t},{e},{north_m},30" for t, e in ((0, -50), (1, -50), (2, -45), (3, -40))]
    rows += [f"{3 + n},{-40 + 8 * n},{north_m},30" for n in range(1, 12)]
    (folder / "mission.csv").write_text("\n".join(["time_s,east_m,north_m,up_m", *rows]))
    return folder / "mission.csv"


def test_a_quadrotor_flies_its_mission_past_the_tower_and_is_handed_over(tmp_path):
    site, out = blocks_file(tmp_path, **KEYS), tmp_path / "out"
    command = [*BEAMCKM, "gazebo", site, "--mission", mission(tmp_path, -22), "--out", out]
    with Program([*command, "--duration", 25], tmp_path) as program:
        program.wait_for("taking off")
        programs = program.process.children(recursive=True)
        addresses = {c.laddr.ip for p in programs for c in p.net_connections("tcp")}
        assert program.wait() == 0
        assert "Traceback" not in program.output
    assert addresses == {"127.0.0.1"} and not any(p.is_running() for p in programs)
    handovers = json.loads((out / "summary.json").read_text())["handovers"]
    assert ("a", "b", True) in [(h["source"], h["target"], h["acknowledged"]) for h in handovers]
    track_m = read_flight(out / "bag", load_site(site)).position_m
    assert track_m[[0, -1]] == pytest.approx(np.array([(-50, -22, 0), (48, -22, 30)]), abs=2)


def test_a_mission_through_a_building_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="u1 would fly into a building 60 m high"):
        prepare(blocks_file(tmp_path, **KEYS), [mission(tmp_path, 0)], tmp_path / "out", 25)
    assert not (tmp_path / "out").exists()
