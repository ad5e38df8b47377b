"""The launch files, under the real launch system. PyPI lacks it, so a pip install skips these."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from bag_files import poses, write_bag
from field_site import NEAR_WEST_M, field_file, loss_from_west_db
from ros_rig import Outsider, Program
from stack_messages import PX4_QOS, PX4_TOPIC, Vehicle, origin

from beamckm_ros import read_flight
from beamckm_ros.nodes.loopback import private_network

pytest.importorskip("ros2launch")
from beamckm_ros.msg import BeamCommand, Rss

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


def test_px4_launch_serves_px4_s_topic_with_a_simulated_channel(tmp_path):
    site, network = field_file(tmp_path, origin=origin("Zurich")), private_network()
    position = Vehicle(velocity_mps=(0.0, 0.0, 0.0)).px4()[PX4_TOPIC]
    with (
        launch("px4", tmp_path, network, site=site, channel="prior") as program,
        Outsider(network["ROS_DOMAIN_ID"]) as outsider,
    ):
        outsider.listen("/west/beam", BeamCommand)
        outsider.listen("/u1/rss", Rss)
        beams, reports = outsider.heard["/west/beam"], outsider.heard["/u1/rss"]
        outsider.until(
            lambda: beams and reports and loss_from_west_db(beams[-1], NEAR_WEST_M) < 1.5,
            lambda: outsider.publish(PX4_TOPIC, position, PX4_QOS),
        )
        assert -45 < reports[-1].rss_dbm < -20
        assert program.ctrl_c() == 0


def test_replay_launch_feeds_a_bag_through_the_nodes(tmp_path):
    bag = write_bag(tmp_path / "flown", poses([NEAR_WEST_M] * 20))
    with launch("replay", tmp_path, site=field_file(tmp_path), bag=bag, out="new") as program:
        assert program.wait() == 0
    assert {beam.station for beam in read_flight(tmp_path / "new/bag").radio.decided} == {"west"}


@pytest.mark.skipif(not shutil.which("gz"), reason="Gazebo is not on the PATH")
def test_gazebo_launch_writes_the_report(tmp_path):
    with launch("gazebo", tmp_path, site=field_file(tmp_path), out="new", duration=9) as program:
        assert program.wait() == 0
    assert json.loads((tmp_path / "new/summary.json").read_text())["link"]["rate_bps_per_hz"] > 0
