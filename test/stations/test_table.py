from dataclasses import replace

import numpy as np
import pytest
from field_site import field

from beamckm_ros.control.protocol.messages import Beam, Command, Step
from beamckm_ros.stations.driver import Refusal, SimulatedDriver
from beamckm_ros.stations.table import BeamTable

WEIGHTS = np.full(16, 0.25j)
BEAM = Beam("u1", "west", 5, 101.0, WEIGHTS)


@pytest.fixture
def radiated():
    return []


@pytest.fixture
def table(radiated):
    table = BeamTable(field(), "west", SimulatedDriver(radiated.append))
    table.steer(BEAM, 100.0)
    return table


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"station": "east"}, "another station"),
        ({"uav": "stranger"}, "unknown UAV"),
        ({"expiry_s": 99.9}, "expired"),
        ({"expiry_s": 1e9}, "too far ahead"),
        ({"sequence": 4}, "out of order"),
        ({"weights": WEIGHTS[:8]}, "number of weights"),
        ({"weights": 1.01 * WEIGHTS}, "over power"),
        ({"weights": 1e300 * WEIGHTS}, "over power"),
        ({"weights": np.nan * WEIGHTS}, "not finite"),
    ],
)
def test_a_bad_beam_is_refused_and_the_old_one_stays(table, radiated, change, reason):
    with pytest.raises(Refusal, match=reason):
        table.steer(replace(BEAM, **{"sequence": 6, **change}), 100.0)
    assert radiated == [BEAM]
    assert table.beams == {"u1": BEAM}


def test_a_beam_goes_off_at_its_expiry_unless_renewed(table, radiated):
    table.steer(replace(BEAM, expiry_s=101.5), 100.5)
    table.steer(BEAM, 100.6)
    table.expire(101.4)
    assert "u1" in table.beams
    table.expire(101.6)
    assert not table.beams
    assert len(radiated[-1].weights) == 0


def test_a_late_beam_does_not_undo_a_release(table):
    assert table.obey(Command("u1", "west", 7, 101.0, Step.RELEASE), 100.0).accepted
    with pytest.raises(Refusal, match="out of order"):
        table.steer(replace(BEAM, sequence=7), 100.1)
    assert not table.beams


def test_a_late_release_does_not_undo_a_newer_beam(table):
    assert table.obey(Command("u1", "west", 4, 101.0, Step.RELEASE), 100.0).accepted
    assert table.beams == {"u1": BEAM}


def test_a_bad_prepare_is_answered_with_its_reason(table):
    status = table.obey(Command("u1", "west", 6, 101.0, Step.PREPARE, 2 * WEIGHTS), 100.0)
    assert (status.accepted, status.reason) == (False, "over power or not finite")


def test_a_clock_set_back_leaves_no_beam_on(table):
    table.expire(5.0)
    assert not table.beams
    table.steer(replace(BEAM, sequence=1, expiry_s=6.0), 5.0)
    assert table.beams["u1"].sequence == 1
