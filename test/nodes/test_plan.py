from pathlib import Path

import pytest
from field_site import field_file

from beamckm_ros.errors import InputError
from beamckm_ros.nodes.plan import plan_site

CONFIG = Path(__file__).parents[2] / "config"


def names(plan):
    return [process.name for process in plan.processes]


def test_a_site_gets_a_controller_its_drivers_and_its_agents():
    plan = plan_site(CONFIG / "field.yaml", sca="unrolled")
    assert names(plan) == ["main_controller", "west_driver", "east_driver", "u1_agent", "viewer"]
    assert plan.site.controller.sca == plan.processes[0].parameters["sca"] == "unrolled"


def test_a_machine_can_take_part_of_a_fleet():
    plan = plan_site(CONFIG / "fleet.yaml", only=["blue_controller", "driver"])
    assert names(plan) == ["blue_controller", "west_driver", "east_driver"]
    assert not plan_site(CONFIG / "fleet.yaml", only=["u1_agent"]).needs_map


@pytest.mark.parametrize(
    ("keys", "options", "cause"),
    [
        ({"uavs": []}, {}, "no UAV to serve"),
        ({}, {"only": ["north_driver"]}, "no node 'north_driver'.*west_driver"),
        ({}, {"sca": "fast"}, "'field' or 'unrolled'"),
        ({"nodes": {"retry_s": 1}}, {}, "three times retry_s"),
        ({"nodes": {"forget_after_s": 0.2}}, {}, "longer than stale_after_s"),
    ],
)
def test_bad_input_is_named(tmp_path, keys, options, cause):
    with pytest.raises(InputError, match=cause):
        plan_site(field_file(tmp_path, **keys), **options)
