"""Each flight stack's traffic through the real nodes, to the beams that come out."""

import math
import socket
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from field_site import NEAR_WEST_M, field_file, free_port, loss_from_west_db, station
from pymavlink import mavutil
from ros_rig import BEAMCKM, Outsider, Program
from rosbags.rosbag2 import Reader
from stack_messages import EARTH, PX4_QOS, PX4_TOPIC, Vehicle, origin

# isort: split
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float32

from beamckm_ros.msg import BeamCommand, LinkState, Rss
from beamckm_ros.nodes.convert import position_m
from beamckm_ros.nodes.loopback import private_network

FLIGHTS = Path(__file__).parents[3] / "shared/data/flights"
ONLY_WEST = [station("west", -100, 0, 90)]
recorded = pytest.mark.skipif(not FLIGHTS.exists(), reason="the recorded flights are not here")


@contextmanager
def serving(folder, uavs, roles=("controller", "bridge"), **keys):
    site, network = field_file(folder, uavs=uavs, **keys), private_network()
    only = [f"--only={role}" for role in roles]
    with (
        Program([*BEAMCKM, "run", site, *only], folder, network) as program,
        Outsider(network["ROS_DOMAIN_ID"]) as outsider,
    ):
        outsider.listen("/west/beam", BeamCommand)
        for uav in uavs:
            outsider.listen(f"/{uav['id']}/fix", Odometry)
        program.wait_for("main_controller: active")
        yield program, outsider
        assert program.ctrl_c() == 0
        assert "Traceback" not in program.output


def fixes_m(outsider, uav):
    return np.array([position_m(fix.pose) for fix in outsider.heard[f"/{uav}/fix"]])


def aims_at(outsider, uav, target_m):
    beams = [beam for beam in outsider.heard["/west/beam"] if beam.uav == uav]
    return beams and loss_from_west_db(beams[-1], target_m) < 1.5


def test_one_line_in_the_site_file_gets_each_stack_its_beam(tmp_path):
    port, home_m = free_port(), list(Vehicle().home_m)
    uavs = [
        {"id": "pose", "topic": "/local_pose", "offset_m": home_m},
        {"id": "odometry", "source": "odometry", "topic": "/odom", "offset_m": home_m},
        {"id": "px4", "source": "px4", "namespace": "px4_1"},
        {"id": "mavros", "source": "mavros"},
        {"id": "ardupilot", "source": "ardupilot"},
        {"id": "mavlink", "source": "mavlink", "address": f"udpin:127.0.0.1:{port}"},
        {"id": "lost", "source": "px4"},
    ]
    Vehicle().px4()  # skips without px4_msgs
    # Far enough apart that no UAV's beam would do for another.
    vehicles = {
        uav["id"]: Vehicle(position_m=(-60.0, 12.0 * n - 30, 30.0), velocity_mps=(0.0, 0.0, 0.1))
        for n, uav in enumerate(uavs[:-1])
    }
    with (
        serving(tmp_path, uavs, origin=origin("Zurich"), stations=ONLY_WEST) as (program, outsider),
        socket.socket(type=socket.SOCK_DGRAM) as autopilot,
    ):

        def send():
            for source, vehicle in vehicles.items():
                messages = getattr(replace(vehicle, time_s=time.monotonic() % 1e6), source)()
                if source == "mavlink":
                    autopilot.sendto(messages, ("127.0.0.1", port))
                elif source == "px4":
                    outsider.publish(f"/px4_1{PX4_TOPIC}_v1", messages[PX4_TOPIC], PX4_QOS)
                else:
                    for topic, message in messages.items():
                        outsider.publish(topic, message, qos_profile_sensor_data)

        for uav, vehicle in vehicles.items():
            outsider.until(lambda u=uav, v=vehicle: aims_at(outsider, u, v.position_m), send)
        hint = f"nothing publishes it, but /px4_1{PX4_TOPIC}_v1 has that type"
        outsider.until(
            lambda: any(hint in s.message for s in outsider.statuses("lost_bridge")), send
        )
        assert f"VehicleLocalPosition on {PX4_TOPIC} or" in program.output


@recorded
def test_px4_s_recorded_climb_is_followed(tmp_path):
    kind = pytest.importorskip("px4_msgs.msg").VehicleLocalPosition
    with Reader(FLIGHTS / "px4_sitl_bag") as bag:
        sent = [
            deserialize_message(bytes(d), kind)
            for c, _, d in bag.messages()
            if c.topic == PX4_TOPIC
        ]
    # The vehicle starts 70 m west and 20 m north of this origin.
    lon, lat, _ = EARTH.fwd(
        8.5461637, 47.3979709, math.degrees(math.atan2(70, -20)), math.hypot(70, 20)
    )
    keys = {"origin": {"lat": lat, "lon": lon, "alt_amsl_m": 0}}
    last = sent[-1]
    top_m = np.array([last.y - 70, last.x + 20, last.ref_alt - last.z])
    with serving(tmp_path, [{"id": "u1", "source": "px4"}], **keys) as (_, outsider):
        outsider.listen("/u1/link", LinkState)

        def hold(message, condition):
            outsider.until(condition, lambda: outsider.publish(PX4_TOPIC, message, PX4_QOS))

        hold(sent[0], lambda: outsider.heard["/u1/link"])
        assert outsider.heard["/u1/link"][0].state == LinkState.OUTSIDE  # still on the ground
        for message in sent[:2300]:
            outsider.publish(PX4_TOPIC, message, PX4_QOS)
            outsider.spin(0.001)
        # This one is stamped from boot, among Unix times.
        hold(
            sent[2300], lambda: outsider.counts("u1_bridge").get("dropped: pose stamp out of step")
        )
        for message in sent[2301:]:
            outsider.publish(PX4_TOPIC, message, PX4_QOS)
            outsider.spin(0.001)
        hold(last, lambda: outsider.heard["/u1/fix"][-1].twist.twist.linear.z == -last.vz)
        assert fixes_m(outsider, "u1")[-1] == pytest.approx(top_m, abs=0.05)
        hold(last, lambda: outsider.heard["/u1/link"][-1].state == LinkState.TRACKING)
        hold(last, lambda: aims_at(outsider, "u1", top_m))
    track_m, fix = fixes_m(outsider, "u1"), outsider.heard["/u1/fix"][-1]
    assert np.all(np.ptp(track_m, axis=0) < (3.5, 1.7, 27.5)) and np.ptp(track_m[:, 2]) > 24
    assert fix.pose.covariance[0] == pytest.approx(max(last.eph, last.epv) ** 2)
    stamps_s = [fix.header.stamp.sec for fix in outsider.heard["/u1/fix"]]
    assert np.ptp(stamps_s) < 700


@recorded
def test_ardupilot_s_recorded_telemetry_is_followed_over_udp(tmp_path):
    log = mavutil.mavlink_connection(str(FLIGHTS / "ardupilot_flight.tlog"))
    datagrams, pending = [], b""  # each ends with a position
    while message := log.recv_msg():
        pending += bytes(message.get_msgbuf() or b"")
        if message.get_type() == "GLOBAL_POSITION_INT":
            datagrams.append((pending, message))
            pending = b""
    log.close()
    lon, lat, _ = EARTH.fwd(149.1657510, -35.3623302, 90, 40)
    keys = {
        "origin": {"lat": lat, "lon": lon, "alt_amsl_m": 590},
        "area": {"size_m": 256, "cell_m": 4, "min_up_m": 4, "max_up_m": 12},
    }
    port = free_port()
    uavs = [{"id": "u1", "source": "mavlink", "address": f"udpin:{port}", "max_rate_hz": 200}]
    with (
        serving(tmp_path, uavs, **keys) as (_, outsider),
        socket.socket(type=socket.SOCK_DGRAM) as autopilot,
    ):

        def send(index):
            autopilot.sendto(datagrams[index][0], ("127.0.0.1", port))

        def counted(name):
            return lambda: outsider.counts("u1_bridge").get(name)

        outsider.until(counted("dropped: no position fix"), lambda: send(0))
        assert not outsider.heard["/u1/fix"]
        outsider.until(counted("doubtful altitude datum"), lambda: send(200))
        for index in range(201, len(datagrams)):
            send(index)
            outsider.spin(0.002)
            if index in (1500, 1800, 2700):
                message = datagrams[index][1]
                bearing_deg, _, range_m = EARTH.inv(lon, lat, message.lon / 1e7, message.lat / 1e7)
                east_north_m = range_m * np.sin(np.radians([bearing_deg, 90 - bearing_deg]))
                at_m = np.array([*east_north_m, message.alt / 1e3 - 590])
                outsider.until(
                    lambda at_m=at_m: (
                        np.allclose(fixes_m(outsider, "u1")[-1], at_m, atol=0.02)
                        and aims_at(outsider, "u1", at_m)
                    ),
                    lambda index=index: send(index),
                )
    # The log holds positions at 0, 0 and altitudes that are 590 m out.
    assert np.all(np.ptp(fixes_m(outsider, "u1"), axis=0) < (48, 43, 16))


def test_a_real_receiver_s_numbers_name_their_beams(tmp_path):
    port = free_port()
    uavs = [
        {"id": "u1", "receiver": {"topic": "/modem/rssi", "offset_db": -100}},
        {"id": "u2", "receiver": {"address": str(port), "delay_s": 0.3}},
    ]
    with (
        serving(tmp_path, uavs, ("controller", "agent"), stations=ONLY_WEST) as (_, outsider),
        socket.socket(type=socket.SOCK_DGRAM) as receiver,
    ):
        outsider.positions_m = {"u1": NEAR_WEST_M, "u2": NEAR_WEST_M}

        def send():
            outsider.publish("/modem/rssi", Float32(data=70.0), qos_profile_sensor_data)
            receiver.sendto(b"oops\n-31.5\n", ("127.0.0.1", port))

        for uav, rss_dbm in (("u1", -30), ("u2", -31.5)):
            outsider.listen(f"/{uav}/rss", Rss)

            def beams(uav=uav):
                sent = {(b.uav, b.station, b.sequence): b for b in outsider.heard["/west/beam"]}
                reports = outsider.heard[f"/{uav}/rss"]
                return [
                    (r, sent[k]) for r in reports if (k := (r.uav, r.station, r.sequence)) in sent
                ]

            report, _ = outsider.until(beams, send)[0]
            assert report.rss_dbm == rss_dbm
        outsider.until(lambda: outsider.counts("u2_agent").get("dropped: RSS unreadable"), send)
