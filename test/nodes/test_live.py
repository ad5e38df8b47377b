"""`beamckm run` on a field, with two controllers, as seen by a node that is no part of it."""

import math
import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
from block_site import blocks_file
from field_site import NEAR_EAST_M, NEAR_WEST_M, field_file, loss_from_west_db
from ros_rig import BEAMCKM, NODE, Outsider, Program

# isort: split
from builtin_interfaces.msg import Time
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from rosgraph_msgs.msg import Clock

from beamckm_ros.msg import BeamCommand, HandoverCommand, HandoverStatus, LinkState, Rss
from beamckm_ros.nodes.loopback import private_network

UAVS = [{"id": "u1"}, {"id": "u2", "controller": "second"}, {"id": "mute", "controller": "second"}]
# Long enough that a loaded machine is not taken for a lost message.
SETTINGS = {
    "nodes": {"beam_lifetime_s": 6, "forget_after_s": 3},
    "controller": {"handover_timeout_s": 20},
}


def listen(outsider):
    for party in ("west", "east", "u1"):
        outsider.listen(f"/{party}/handover_status", HandoverStatus)
    for station in ("west", "east"):
        outsider.listen(f"/{station}/beam", BeamCommand)
        outsider.listen(f"/{station}/applied", BeamCommand)
    for uav in ("u1", "u2"):
        outsider.listen(f"/{uav}/link", LinkState)
    outsider.listen("/u1/rss", Rss)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    site = field_file(folder / 'a: "b" #ü $(c)', uavs=UAVS, **SETTINGS)
    with (
        Program([*BEAMCKM, "run", site], folder) as program,
        Outsider(os.environ["ROS_DOMAIN_ID"]) as outsider,
    ):
        listen(outsider)
        program.wait_for("main_controller: active")
        yield program, outsider


@pytest.fixture
def outsider(running):
    """With u1 settled on the west station, and u2 on the east."""
    outsider = running[1]
    outsider.positions_m = {"u1": NEAR_WEST_M, "u2": NEAR_EAST_M}
    served_by(outsider, "u1", "west")
    served_by(outsider, "u2", "east")
    return outsider


def served_by(outsider, uav, station):
    settled = (station, LinkState.TRACKING, "")
    outsider.next(f"/{uav}/link", lambda m: (m.station, m.state, m.target) == settled)
    return outsider.next(f"/{station}/applied", lambda m: m.uav == uav and len(m.weights_re))


def test_a_best_effort_pose_gets_the_right_beam(outsider):
    # The best of a few, since a pause in this process would make one of them stale and wide.
    beams = [outsider.next("/west/beam", lambda m: m.uav == "u1") for _ in range(5)]
    beam = min(beams, key=lambda beam: loss_from_west_db(beam, NEAR_WEST_M))
    assert 0 <= loss_from_west_db(beam, NEAR_WEST_M) < 1.5  # it is widened for 1.5 m of doubt
    assert loss_from_west_db(beam, np.multiply(NEAR_WEST_M, (1, -1, 1))) > 10


def test_each_controller_serves_its_own_uavs(outsider):
    for uav, controller in (("u1", "main_controller"), ("u2", "second_controller")):
        publishers = outsider.node.get_publishers_info_by_topic(f"/{uav}/link")
        assert len(publishers) == 1
        outsider.until(lambda name=controller: outsider.counts(name).get("decisions"))
    stations = {
        (m.uav, m.station) for s in ("west", "east") for m in outsider.heard[f"/{s}/applied"]
    }
    assert stations >= {("u1", "west"), ("u2", "east")}


def test_a_handover_is_acknowledged_by_all_three_and_moves_the_rss_reports(outsider):
    for party in ("west", "east", "u1"):
        outsider.heard[f"/{party}/handover_status"].clear()
    outsider.positions_m["u1"] = NEAR_EAST_M
    outsider.next("/west/applied", lambda m: m.uav == "u1" and not m.weights_re)
    steps = {
        "east": HandoverCommand.PREPARE,
        "u1": HandoverCommand.SWITCH,
        "west": HandoverCommand.RELEASE,
    }
    for party, step in steps.items():
        answer = outsider.until(lambda party=party: outsider.heard[f"/{party}/handover_status"])[0]
        assert (answer.step, answer.accepted) == (step, True)

    def receive():
        for station in ("west", "east"):
            outsider.publish("/u1/receiver", Rss(uav="u1", station=station, rss_dbm=-35.0))

    outsider.heard["/u1/rss"].clear()
    outsider.until(lambda: len(outsider.heard["/u1/rss"]) >= 4, receive)
    assert {m.station for m in outsider.heard["/u1/rss"]} == {"east"}


@pytest.mark.parametrize(
    ("topic", "make", "node", "reason"),
    [
        ("/u1/pose", lambda o: o.pose((math.nan, 0.0, 30.0)), "main_controller", "not finite"),
        ("/u1/pose", lambda o: o.pose(NEAR_EAST_M, "ned"), "main_controller", "another frame"),
        ("/u1/rss", lambda _: Rss(uav="u1", rss_dbm=math.inf), "main_controller", "RSS not finite"),
        ("/u1/handover_status", lambda _: HandoverStatus(), "main_controller", "unknown handover"),
        ("/west/beam", lambda _: BeamCommand(weights_re=[1.0]), "west_driver", "differ in length"),
        ("/west/beam", lambda _: BeamCommand(uav="u1", station="west"), "west_driver", "expired"),
        ("/u1/link", lambda _: LinkState(uav="u1", station="x"), "u1_agent", "unknown station"),
    ],
)
def test_a_bad_message_is_dropped_and_counted(running, outsider, topic, make, node, reason):
    process = running[0].node(node)
    outsider.until(
        lambda: any(key.startswith("dropped") and reason in key for key in outsider.counts(node)),
        lambda: outsider.publish(topic, make(outsider)),
    )
    assert served_by(outsider, "u1", "west")
    assert process.is_running()


def test_a_uav_that_leaves_the_map_falls_silent_and_returns(outsider):
    before = served_by(outsider, "u1", "west")
    outsider.positions_m["u1"] = (-70.0, 20.0, 300.0)
    outsider.next("/u1/link", lambda m: m.state == LinkState.OUTSIDE)
    outsider.heard["/u1/link"].clear()
    del outsider.positions_m["u1"]
    outsider.next("/u1/link", lambda m: m.state == LinkState.GONE)
    assert LinkState.STALE in {m.state for m in outsider.heard["/u1/link"]}
    outsider.until(lambda: not outsider.heard["/west/applied"][-1].weights_re)
    outsider.positions_m["u1"] = NEAR_WEST_M
    assert served_by(outsider, "u1", "west").sequence > before.sequence


def change(outsider, node, label):
    request = ChangeState.Request(transition=Transition(label=label))
    outsider.call(f"/{node}/change_state", ChangeState, request)
    return outsider.call(f"/{node}/get_state", GetState, GetState.Request()).current_state.label


def test_the_lifecycle_stops_and_restarts_the_service(outsider):
    assert change(outsider, "main_controller", "deactivate") == "inactive"
    outsider.until(lambda: outsider.heard["/u1/link"][-1].state == LinkState.GONE)
    assert change(outsider, "main_controller", "cleanup") == "unconfigured"
    assert served_by(outsider, "u2", "east")
    assert change(outsider, "main_controller", "configure") == "inactive"
    assert change(outsider, "main_controller", "activate") == "active"
    assert served_by(outsider, "u1", "west")


def test_a_killed_driver_is_started_again(running, outsider):
    program = running[0]
    program.node("west_driver").kill()
    program.wait_for("west_driver exited with code -9; starting it again")
    died = outsider.node.get_clock().now().to_msg().sec
    assert outsider.next("/west/applied", lambda m: m.header.stamp.sec > died and m.weights_re)


def test_a_silent_topic_is_named_with_its_likely_cause(running):
    running[0].wait_for("on /mute/pose: nothing publishes it")
    assert running[0].output.count("/mute/pose") == 1
    running[1].until(
        lambda: any(
            "/mute/pose" in s.message for s in running[1].statuses("second_controller")[-1:]
        )
    )


def test_every_socket_is_on_loopback(running, outsider):
    addresses = {c.laddr.ip for p in running[0].process.children() for c in p.net_connections()}
    assert addresses == {"127.0.0.1"}


def test_ctrl_c_exits_0_and_switches_the_beams_off(tmp_path):
    network = private_network()
    with (
        Program([*BEAMCKM, "run", field_file(tmp_path, **SETTINGS)], tmp_path, network) as program,
        Outsider(network["ROS_DOMAIN_ID"]) as outsider,
    ):
        listen(outsider)
        outsider.positions_m["u1"] = NEAR_WEST_M
        served_by(outsider, "u1", "west")
        assert program.ctrl_c() == 0
        assert "Traceback" not in program.output
        outsider.until(lambda: not outsider.heard["/west/applied"][-1].weights_re)


def test_killing_the_command_leaves_no_node(tmp_path):
    command = [*BEAMCKM, "run", field_file(tmp_path), "--only", "west_driver"]
    network = private_network()
    with (
        Program(command, tmp_path, network) as program,
        Outsider(network["ROS_DOMAIN_ID"]) as outsider,
    ):
        outsider.next("/diagnostics")
        driver = program.node("west_driver")
        program.process.kill()
        program.wait()
        outsider.until(lambda: not driver.is_running() or driver.status() == psutil.STATUS_ZOMBIE)


def test_beams_expire_on_simulated_time(tmp_path):
    network, site = private_network(), field_file(tmp_path)
    command = [*NODE, "controller", "--ros-args", "-p", f"site:={site}", "-p", "use_sim_time:=true"]
    with (
        Program(command, tmp_path, network) as program,
        Outsider(network["ROS_DOMAIN_ID"]) as outsider,
    ):
        listen(outsider)
        outsider.positions_m["u1"] = NEAR_WEST_M
        outsider.until(
            lambda: any(beam.expiry.sec == 501 for beam in outsider.heard["/west/beam"]),
            lambda: outsider.publish("/clock", Clock(clock=Time(sec=500))),
        )
        assert program.ctrl_c() == 0  # although its clock stands still


@pytest.mark.parametrize("role", ["controller", "driver", "agent"])
def test_a_node_with_a_bad_site_says_why_and_exits_2(tmp_path, role):
    site = field_file(tmp_path, noise_db=-90)
    node = [*NODE, role]
    with Program([*node, "--ros-args", "-p", f"site:={site}", "-p", "id:=u1"], tmp_path) as program:
        assert program.wait() == 2
        (line,) = program.output.splitlines()
        assert str(site) in line and "noise_dbm" in line


def test_settings_are_parameters_with_bounds_and_descriptions(running, tmp_path):
    request = DescribeParameters.Request(names=["controller.latency_s"])
    answer = running[1].call("/main_controller/describe_parameters", DescribeParameters, request)
    (descriptor,) = answer.descriptors
    assert descriptor.floating_point_range[0].to_value == 2 and "ahead" in descriptor.description
    command = [*NODE, "controller", "--ros-args", "-p", f"site:={field_file(tmp_path)}", "-p"]
    with Program([*command, "controller.latency_s:=3"], tmp_path, private_network()) as program:
        assert program.wait() == 2
        assert "latency_s: Input should be less than or equal to 2" in program.output


def test_a_library_that_this_interpreter_lacks_is_named_with_the_remedy(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    site = blocks_file(tmp_path, uavs=UAVS, carrier_hz=1.23e9)  # so that no map is cached
    command = [*NODE, "controller", "--ros-args", "-p", f"site:={site}"]
    with Program(command, tmp_path, private_network() | {"PYTHONPATH": str(tmp_path)}) as program:
        assert program.wait() == 2
        assert f"{sys.executable} -m pip install -r requirements.txt" in program.output
        assert "cannot import torch" in program.output and "Traceback" not in program.output


def test_a_node_leaves_torch_a_bounded_number_of_threads():
    code = (
        "import os; os.cpu_count = lambda: 64; os.environ.pop('OMP_NUM_THREADS', None)\n"
        "import beamckm_ros.nodes.__main__ as node\n"
        "node.run = lambda _: print(os.environ['OMP_NUM_THREADS'], 'torch' in node.sys.modules)\n"
        "node.main(['controller'])"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "4 False\n"
