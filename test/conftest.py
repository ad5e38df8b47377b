"""Keeps the tests off the user's cache, logs and ROS network, and makes them repeatable."""

import os

import pytest
from hypothesis import settings

from beamckm_ros.nodes.loopback import private_network

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
# Generated messages read this when they are imported.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(autouse=True, scope="session")
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BEAMCKM_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ROS_LOG_DIR", str(tmp_path_factory.mktemp("ros_log")))
        for name, value in private_network().items():
            patch.setenv(name, value)
        yield
