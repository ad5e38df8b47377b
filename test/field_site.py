"""A small open field, for tests of the protocol and the nodes."""

import socket

import numpy as np
import yaml

from beamckm_ros.site import Site

NEAR_WEST_M, NEAR_EAST_M = (-70.0, 20.0, 30.0), (70.0, -20.0, 30.0)


def station(name, east_m, north_m, heading_deg):
    position = {"east_m": east_m, "north_m": north_m, "up_m": 10}
    return {"id": name, "position": position, "heading_deg": heading_deg}


def field_keys(controller=(), **more):
    return {
        "origin": {"lat": 47.4, "lon": 8.5},
        "area": {"size_m": 256, "cell_m": 4, "min_up_m": 26, "max_up_m": 34},
        "stations": [station("west", -100, 0, 90), station("east", 100, 0, 270)],
        "controller": {"source": "prior", **dict(controller)},
        "uavs": [{"id": "u1"}],
        **more,
    }


def field(**keys):
    return Site.model_validate(field_keys(**keys))


def field_file(folder, **keys):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "site.yaml").write_text(yaml.safe_dump(field_keys(**keys)))
    return folder / "site.yaml"


def loss_from_west_db(beam, position_m):
    """Below a perfect beam. The station looks east, so its columns run north."""
    offset_m = np.subtract(position_m, (-100, 0, 10))
    phases = np.pi * np.arange(16) * offset_m[1] / np.linalg.norm(offset_m)
    field = (np.array(beam.weights_re) + 1j * np.array(beam.weights_im)) @ np.exp(1j * phases)
    return -10 * np.log10(abs(field) ** 2 / 16)


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
