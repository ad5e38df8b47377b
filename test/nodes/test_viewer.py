from pathlib import Path

import numpy as np
import pytest
import yaml
from block_site import BLOCKS, blocks_file
from ros_rig import BEAMCKM, Outsider, Program

from beamckm_ros.nodes.loopback import private_network

pytest.importorskip("rclpy")
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from visualization_msgs.msg import MarkerArray

from beamckm_ros.nodes.viewer import LATCHED

RVIZ = yaml.safe_load((Path(__file__).parents[2] / "config" / "beamckm.rviz").read_text())
UAV_M = (-40.0, 20.0, 30.0)


def newest(outsider, topic, group):
    for message in outsider.heard[f"/markers/{topic}"][-1:]:
        for marker in message.markers:
            if marker.ns == group:
                assert marker.header.frame_id == "map"
                return [(point.x, point.y, point.z) for point in marker.points]


def test_what_the_rviz_file_subscribes_to_shows_the_site_the_beam_and_the_map(tmp_path):
    network = private_network()
    site = blocks_file(tmp_path, uavs=[{"id": "u1"}], controller={"source": "prior"})
    with (
        Program([*BEAMCKM, "run", site], tmp_path, network) as program,
        Outsider(network["ROS_DOMAIN_ID"]) as outsider,
    ):
        for display in RVIZ["Visualization Manager"]["Displays"][1:]:
            topic = display["Topic"]["Value"]
            outsider.node.create_subscription(
                MarkerArray, topic, outsider.heard[topic].append, LATCHED
            )
        outsider.positions_m["u1"] = UAV_M
        corners_m = np.array(outsider.until(lambda: newest(outsider, "site", "buildings")))
        assert len(corners_m) == 3 * 10 * len(BLOCKS)
        assert corners_m.max(axis=0) == pytest.approx((90, 62, 70), abs=0.01)

        lobe_m = np.subtract(
            outsider.until(lambda: newest(outsider, "links", "beams")), (-70, 0, 10)
        )
        peak_m = lobe_m[np.linalg.norm(lobe_m, axis=1).argmax()]
        assert peak_m == pytest.approx(80 * np.array([30, 20, 20]) / 1700**0.5, abs=5)
        assert newest(outsider, "links", "tracks")[-1] == UAV_M

        def set_height(up_m):
            change = [Parameter("slice_up_m", value=up_m).to_parameter_msg()]
            request = SetParameters.Request(parameters=change)
            return outsider.call("/viewer/set_parameters", SetParameters, request).results[0]

        assert not set_height(99.0).successful
        assert set_height(26.0).successful
        outsider.until(lambda: (newest(outsider, "slice", "best SNR") or [[0] * 3])[0][2] == 26)
        cells_m = newest(outsider, "slice", "best SNR")
        assert (-42, 18, 26) in cells_m
        assert (2, 2, 26) not in cells_m  # inside the tower
        assert program.ctrl_c() == 0
