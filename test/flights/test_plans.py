import json

import pytest
from field_site import field

from beamckm_ros import InputError, read_flight

NORTH_100_M = (47.4 + 100 / 111_178, 8.5)


def item(command, *params, place=(0, 0, 0), frame=3, **more):
    return {
        "command": command,
        "frame": frame,
        "params": [*params, *[0] * (4 - len(params)), *place],
        **more,
    }


def read(folder, *items):
    mission = {"plannedHomePosition": [47.4, 8.5, 400], "hoverSpeed": 5, "items": items}
    (folder / "a.plan").write_text(json.dumps({"mission": mission}))
    return read_flight(folder / "a.plan", field())


def test_speeds_waits_and_repeats_set_the_time(tmp_path):
    flight = read(
        tmp_path,
        item(22, place=(None, None, 30)),  # 10 s of climb
        item(178, 1, 10),
        item(16, 2, place=(*NORTH_100_M, 430), frame=0, doJumpId=7),  # 10 s there, 2 s of waiting
        item(16, place=(47.4, 8.5, 30)),
        item(177, 7, 1),
        item(20),  # 20 s of descent
    )
    assert flight.time_s[-1] == pytest.approx(10 + 2 * 22 + 20, abs=0.05)
    assert flight.position_m.max(axis=0) == pytest.approx((0, 100, 30), abs=0.1)


def test_an_endless_mission_is_cut_and_an_enormous_one_refused(tmp_path):
    legs = item(16, place=(47.4, 8.5, 30), doJumpId=1), item(16, place=(*NORTH_100_M, 30))
    assert "never ends" in " ".join(read(tmp_path, *legs, item(177, 1, -1)).notes)
    with pytest.raises(InputError, match="more than 200,000 steps"):
        read(tmp_path, *legs, item(18, 1e9, 0, 50, place=(*NORTH_100_M, 30)))


def test_what_is_no_flight_is_named(tmp_path):
    with pytest.raises(InputError, match="goes nowhere"):
        read(tmp_path)
    for name, text, cause in (
        ("a.plan", "{}", "lacks 'mission'"),
        ("a.bag", "#ROSBAG V2.0", "ROS 1"),
        ("a.gpx", "<gpx/>", "no known kind"),
        ("a.ulg", "", "is empty"),
        ("a.ulg", "text", "not a readable ULog"),
        ("a.bin", "text", "not an ArduPilot log"),
        ("a.tlog", "text", "no MAVLink"),
    ):
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_flight(tmp_path / name)
