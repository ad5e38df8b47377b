"""Reading a bag whose story is known: one whole handover, one unanswered, and a slot unserved."""

import numpy as np
import pytest
from rosbags.rosbag2 import Writer

from beamckm_ros.control.protocol.messages import Beam, Command, Link, Measurement, Step
from beamckm_ros.evaluation.recording import read_recording

serialization = pytest.importorskip("rclpy.serialization")
from beamckm_ros.nodes import convert  # noqa: E402
from beamckm_ros.nodes.recorder import typestore  # noqa: E402


def story():
    for time_s in (10, 11, 12):
        yield "/u/pose", convert.pose_to_ros((time_s, 1, 30), time_s - 0.5)
        yield "/u/true_pose", convert.pose_to_ros((time_s, 0, 30), time_s)
    for time_s, station, sequence in ((10, "a", 1), (12, "b", 5)):
        for uav, weights in (("u", [sequence * 0.1j]), ("other", [1.0])):
            beam = Beam(uav, station, sequence, 99, np.array(weights))
            yield f"/{station}/applied", convert.beam_to_ros(beam, time_s - 0.25)
        yield "/u/rss", convert.measurement_to_ros(Measurement("u", station, sequence, time_s, -50))
    for time_s, source, target, sequence, answered in (
        (10.5, "a", "b", 2, list(Step)),
        (11.5, "b", "a", 4, [Step.PREPARE]),
    ):
        link = Link("u", source, sequence, "tracking", -50, target, sequence)
        yield "/u/link", convert.link_to_ros(link, time_s)
        for step, party in zip(Step, (target, "u", source), strict=True):
            command = Command("u", source if step is Step.RELEASE else target, sequence, 99, step)
            message = convert.command_to_ros(command, time_s)
            # Unlike the wire, `serialize_message` pads an empty array, which rosbags refuses.
            message.weights_re = message.weights_im = [1.0]
            yield f"/{party}/handover", message
            if step in answered:
                answer = convert.status_to_ros(command.answer(), time_s + step / 16)
                yield f"/{party}/handover_status", answer


def test_slots_and_handovers_are_read_as_they_happened(tmp_path):
    connections, store = {}, typestore()
    with Writer(tmp_path / "bag", version=8) as bag:
        for order, (topic, message) in enumerate(story()):
            if topic not in connections:
                name = f"{message.__module__.split('.')[0]}/msg/{type(message).__name__}"
                connections[topic] = bag.add_connection(topic, name, typestore=store)
            bag.write(connections[topic], order, serialization.serialize_message(message))
    flight = read_recording(tmp_path / "bag", "u")
    assert flight.time_s == pytest.approx([0, 1, 2])
    assert (flight.reported_m - flight.true_m).tolist() == [[0, 1, 0]] * 3
    assert flight.beams == [("a", [0.1j]), None, ("b", [0.5j])]
    assert [
        (h.source, h.target, h.acknowledged, h.switched_after_ms) for h in flight.handovers
    ] == [
        ("a", "b", True, 125),
        ("b", "a", False, None),
    ]
    assert read_recording(tmp_path / "bag", "other") is None
