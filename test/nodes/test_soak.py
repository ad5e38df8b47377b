import json
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
SOAK = Path(__file__).parents[2] / "benchmarks" / "soak.py"


def test_a_fleet_outlives_a_bad_network_and_the_death_of_each_kind_of_node():
    command = [sys.executable, SOAK, "--minutes=0.1", "--uavs=3", "--kill-every-s=3"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    figures = json.loads(result.stdout)
    assert (figures["crashes"], figures["bad beams"]) == (0, 0)
    assert all(figures["served again after, s"].values())
    assert figures["switches accepted"] > 0
    assert min(figures["messages"][fate] for fate in ("lost", "late", "repeated")) > 0
