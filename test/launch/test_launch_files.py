"""The launch files, under the real launch system. PyPI lacks it, so a pip install skips these."""

import json
import sys
from pathlib import Path

import pytest
from field_site import NEAR_WEST_M, field_file
from ros_rig import Outsider, Program

from beamckm_ros.nodes.loopback import private_network

pytest.importorskip("ros2launch")
from beamckm_ros.msg import BeamCommand

FOLDER = Path(__file__).parents[2] / "launch"
ROS2 = [sys.executable, "-P", "-c", "import sys; from ros2cli.cli import main; sys.exit(main())"]


def launch(name, folder, env=(), **arguments):
    pairs = [f"{key}:={value}" for key, value in arguments.items()]
    return Program([*ROS2, "launch", FOLDER / f"{name}.launch.py", *pairs], folder, env)


def test_controller_launch_serves_a_pose_until_ctrl_c(tmp_path):
    site, network = field_file(tmp_path / 'a: "b" #ü $(c)'), private_network()
    with (
        launch("controller", tmp_path, network, site=site) as program,
        Outsider(network["ROS_DOMAIN_ID"]) as outsider,
    ):
        outsider.listen("/west/applied", BeamCommand)
        outsider.positions_m["u1"] = NEAR_WEST_M
        assert len(outsider.next("/west/applied").weights_re) == 16
        assert program.ctrl_c() == 0
        assert "Traceback" not in program.output


def test_controller_launch_refuses_a_bad_site(tmp_path):
    with launch("controller", tmp_path, site=field_file(tmp_path, noise_db=-90)) as program:
        assert program.wait() == 2
        assert program.output.count("'noise_dbm'") == 1
        assert "Traceback" not in program.output


def test_demo_launch_writes_the_report(tmp_path):
    with launch("demo", tmp_path, out=tmp_path, duration=3, source="prior") as program:
        assert program.wait() == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["map_source"] == "prior"
    assert summary["policies"]["controller"]["rate_bps_per_hz"] > 0
