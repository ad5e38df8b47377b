from dataclasses import asdict

import numpy as np
import pytest

from beamckm_ros.control.protocol.messages import Beam, Command, Link, Measurement, Status, Step
from beamckm_ros.errors import InputError

serialization = pytest.importorskip("rclpy.serialization")
from beamckm_ros.msg import BeamCommand, HandoverCommand  # noqa: E402
from beamckm_ros.nodes import convert  # noqa: E402

WEIGHTS = np.array([0.5, -0.25j, 0.125 + 0.5j], np.complex64)
SEQUENCE = np.int64(2**52 + 1)


def over_the_wire(message):
    return serialization.deserialize_message(
        serialization.serialize_message(message), type(message)
    )


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("beam", Beam("u", "a", SEQUENCE, 1800000000.25, WEIGHTS)),
        ("command", Command("u", "a", SEQUENCE, 12.5, Step.PREPARE, WEIGHTS)),
        ("status", Status("u", "a", SEQUENCE, Step.SWITCH, np.False_, "expired")),
        ("link", Link("u", "a", SEQUENCE, "stale", np.float32(-71.5), "b", SEQUENCE)),
    ],
)
def test_numpy_values_arrive_unchanged(kind, value):
    sent = getattr(convert, f"{kind}_to_ros")(value, 1)
    arrived = getattr(convert, f"{kind}_from_ros")(over_the_wire(sent))
    np.testing.assert_equal(asdict(arrived), asdict(value))


def test_integers_arrive_as_the_same_floats():
    measurement = Measurement("u", "a", 3, 12, -70)
    arrived = over_the_wire(convert.measurement_to_ros(measurement))
    assert convert.measurement_from_ros(arrived) == measurement
    assert convert.position_m(over_the_wire(convert.pose_to_ros((1, -2, 30), 0))) == (1, -2, 30)


def test_the_steps_are_the_message_s_constants():
    assert [getattr(HandoverCommand, step.name) for step in Step] == list(Step)


def test_malformed_messages_are_named():
    with pytest.raises(InputError, match="differ in length"):
        convert.beam_from_ros(BeamCommand(weights_re=[1.0]))
    with pytest.raises(InputError, match="unknown handover step"):
        convert.command_from_ros(HandoverCommand(step=9))
