from dataclasses import replace

import numpy as np
import pytest
from field_site import field, station

from beamckm_ros.control.protocol.messages import Beam, Command, Step
from beamckm_ros.radio.arrays import dft_directions, steer
from beamckm_ros.stations.driver import Refusal, SimulatedDriver
from beamckm_ros.stations.table import BeamTable

WEIGHTS = np.full(16, 0.25j)
BEAM = Beam("u1", "west", 5, 101.0, WEIGHTS)


@pytest.fixture
def radiated():
    return []


def table_of(radiated, driver=SimulatedDriver, **keys):
    site = field(stations=[station("west", 0, 0, 0) | keys])
    table = BeamTable(site, "west", driver(site.stations[0]), radiated.append)
    table.steer(BEAM, 100.0)
    return table


@pytest.fixture
def table(radiated):
    return table_of(radiated)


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


def test_a_beam_that_is_not_renewed_goes_wide_and_then_off(table, radiated):
    table.steer(replace(BEAM, expiry_s=101.5), 100.5)
    table.steer(BEAM, 100.6)
    assert not table.expire(101.4)
    assert table.expire(101.6) == ["u1"]
    array = field().stations[0].array
    gains = np.abs(steer(array, dft_directions(array)).conj() @ radiated[-1].weights) ** 2
    assert gains == pytest.approx(np.full(16, 1 / 16))
    assert not table.expire(131.4)
    assert "u1" in table.beams
    table.expire(131.6)
    assert not table.beams
    assert len(radiated[-1].weights) == 0


def test_a_controller_that_returns_narrows_the_beam_again(table, radiated):
    table.expire(105.0)
    table.steer(replace(BEAM, sequence=1, expiry_s=107.0), 106.0)
    assert np.array_equal(radiated[-1].weights, WEIGHTS)


def test_a_codebook_goes_to_its_widest_beam_or_keeps_the_last(radiated):
    chirp_deg = [180 * n**2 / 16 % 360 for n in range(16)]
    table_of(radiated, hardware={"codebook_deg": [[90] * 16, chirp_deg]}).expire(102.0)
    assert radiated[-1].weights == pytest.approx(np.exp(1j * np.radians(chirp_deg)) / 4)
    table_of(radiated, hardware={"dft_codebook": 1}).expire(102.0)
    assert np.array_equal(radiated[-1].weights, WEIGHTS)


@pytest.mark.parametrize("hardware", [{"phase_bits": 2}, {"dft_codebook": 2}])
@pytest.mark.parametrize("weights", [WEIGHTS * np.exp(0.3j * np.arange(16)), 0.5 * WEIGHTS])
def test_a_beam_that_the_hardware_cannot_make_is_refused(radiated, hardware, weights):
    table = table_of(radiated, hardware=hardware)
    with pytest.raises(Refusal, match="beyond the hardware"):
        table.steer(replace(BEAM, sequence=6, weights=weights), 100.0)


def test_a_driver_that_raises_is_a_refusal_and_stops_nothing(radiated):
    class Fragile(SimulatedDriver):
        def steer(self, uav, weights, hold_s):
            if self.beams:
                raise OSError("cable")
            super().steer(uav, weights, hold_s)

    table = table_of(radiated, Fragile)
    status = table.obey(Command("u1", "west", 6, 101.0, Step.PREPARE, WEIGHTS), 100.0)
    assert status.reason == "the driver failed: OSError('cable')"
    assert not table.expire(102.0)
    assert not table.beams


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
