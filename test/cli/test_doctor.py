import os
import socket

import pytest
from block_site import blocks_file, station
from field_site import NEAR_WEST_M, field_file, free_port
from ros_rig import BEAMCKM, Outsider, Program
from stack_messages import Vehicle, origin
from typer.testing import CliRunner

from beamckm_ros.cli.app import app
from beamckm_ros.nodes.loopback import private_network


def test_a_sound_install_passes_and_a_cache_that_cannot_be_written_does_not(monkeypatch):
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 0 and "The shipped model loads" in result.output
    monkeypatch.setenv("BEAMCKM_CACHE_DIR", os.devnull)
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 1 and "Set BEAMCKM_CACHE_DIR" in result.output


def test_a_station_indoors_is_a_problem(tmp_path):
    site = blocks_file(tmp_path, stations=[station("cellar", 0, 0, 90)])
    result = CliRunner().invoke(app, ["doctor", str(site)])
    assert result.exit_code == 1 and "problem Station cellar" in result.output


@pytest.mark.parametrize("bridge_runs", [False, True])
def test_it_names_the_cause_of_silence_of_a_far_pose_and_of_a_doubtful_frame_or_datum(
    tmp_path, bridge_runs
):
    port, network = free_port(), private_network()
    uavs = [{"id": name} for name in ("good", "mute", "far", "ned")]
    uavs.append({"id": "high", "source": "mavlink", "address": f"udpin:{port}"})
    site = field_file(tmp_path, uavs=uavs, origin=origin("Zurich") | {"alt_amsl_m": 440})
    (tmp_path / "nodes").mkdir()
    nodes = [*BEAMCKM, "run", site, "--only", "bridge" if bridge_runs else "west_driver"]
    with (
        Outsider(network["ROS_DOMAIN_ID"]) as outsider,
        Program(nodes, tmp_path / "nodes", network),
        socket.socket(type=socket.SOCK_DGRAM) as autopilot,
    ):
        outsider.next("/diagnostics")
        outsider.positions_m = {
            "good": NEAR_WEST_M, "Mute": NEAR_WEST_M, "far": (400.0, 0.0, 30.0),
            "ned": (20.0, -70.0, -30.0),
        }  # fmt: skip
        with Program([*BEAMCKM, "doctor", site], tmp_path, network) as doctor:
            outsider.until(
                lambda: doctor.process.poll() is not None,
                lambda: autopilot.sendto(Vehicle().mavlink(), ("127.0.0.1", port)),
            )
    problems = "\n".join(line for line in doctor.output.splitlines() if "problem" in line)
    assert doctor.wait() == 1 and "good:" not in problems
    assert "from good/pose; it is at east -70.0, north 20.0 and up 30.0 m" in doctor.output
    assert "mute: no geometry_msgs/msg/PoseStamped on /mute/pose" in problems
    assert "but /Mute/pose has that type" in problems
    assert "far is 272 m outside the area" in problems
    assert "It looks like north, east, down" in problems
    assert "home 488 m above sea level, but the site's ground is at 440 m" in problems
    assert "not running: main_controller" in problems
