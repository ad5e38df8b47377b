"""A ROS network of one's own, which nothing off this machine can hear or reach."""

import os
import random
import socket
from pathlib import Path

from beamckm_ros.errors import InputError


def private_network() -> dict[str, str]:
    """Environment variables that put a process on loopback, in a DDS domain that nobody uses."""
    profile = str(Path(__file__).with_name("loopback.xml"))
    return {
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,  # its name from Fast DDS 3 on
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        # This leaves discovery to the profile. LOCALHOST would add sockets on every interface.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_DOMAIN_ID": str(_free_domain()),
        "ROS_STATIC_PEERS": "",
    }


def _free_domain() -> int:
    # Above 101 a domain's ports fall among Linux's ephemeral ones.
    for domain in random.sample(range(1, 102), 101):
        if str(domain) != os.environ.get("ROS_DOMAIN_ID") and _is_free(domain):
            return domain
    raise InputError("Every ROS domain on this machine is in use. Stop some ROS programs.")


def _is_free(domain: int) -> bool:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", 7410 + 250 * domain))  # RTPS: the first participant's port
        except OSError:
            return False
    return True
