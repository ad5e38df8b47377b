"""`beamckm demo` from end to end, and what both flying commands do with bad input."""

import json
import re
import subprocess
import sys

import pytest
from field_site import field_file
from ros_rig import BEAMCKM, Program
from rosbags.highlevel import AnyReader

# isort: split
from rclpy.serialization import deserialize_message

from beamckm_ros.msg import BeamCommand


def read_bag(folder):
    with AnyReader([folder]) as reader:
        return [(connection.topic, bytes(data)) for connection, _, data in reader.messages()]


def test_the_demo_flies_munich_through_acknowledged_handovers(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with Program([*BEAMCKM, "demo", "--out", tmp_path, "--duration", 25], tmp_path) as program:
        assert program.wait() == 0
        assert "Traceback" not in program.output
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["map_source"] == "diffusion"
    assert any(handover["acknowledged"] for handover in summary["handovers"])
    share = {name: figures["share_pct"] for name, figures in summary["policies"].items()}
    assert share["pointing"] < share["controller"] < share["oracle"] == 100

    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 2 and "OpenStreetMap" in page
    assert not re.search(r'(src|href)="(?!#|data:)', page)
    beams = [data for topic, data in read_bag(tmp_path / "bag") if topic.endswith("/beam")]
    assert len(deserialize_message(beams[0], BeamCommand).weights_re) == 16
    assert (tmp_path / "notes.txt").read_text() == "mine"

    command = [*BEAMCKM, "replay", "demo", tmp_path / "bag", "--out", tmp_path / "again"]
    subprocess.run(command, check=True)
    again = json.loads((tmp_path / "again" / "summary.json").read_text())
    assert again["live"]["same_beam_pct"] > 90 and again["live"]["same_station_pct"] > 95
    assert again["policies"]["controller"]["share_pct"] == pytest.approx(share["controller"], abs=3)


def test_ctrl_c_in_an_unrolled_flight_leaves_a_bag_and_a_report(tmp_path):
    command = [*BEAMCKM, "demo", "--out", tmp_path, "--sca", "unrolled", "--duration", 600]
    with Program(command, tmp_path) as program:
        program.wait_for(" of 600 s")
        assert program.ctrl_c() == 0
        assert "active, with unrolled SCA" in program.output
        assert "Traceback" not in program.output
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["sca"] == "unrolled"
    assert summary["policies"]["controller"]["rate_bps_per_hz"] > 0
    assert "/u1/rss" in dict(read_bag(tmp_path / "bag"))


def refusal(*arguments, cwd):
    done = subprocess.run([*BEAMCKM, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 2
    (line,) = (done.stdout + done.stderr).splitlines()
    return line


def test_a_bad_site_gets_one_message(tmp_path):
    assert "absent.yaml" in refusal("run", "absent.yaml", cwd=tmp_path)
    assert "'carrier_hz'" in refusal("run", field_file(tmp_path, carier_hz=1e9), cwd=tmp_path)
    (tmp_path / "city.geojson").write_text("<osm/>")
    site = field_file(tmp_path, buildings="city.geojson")
    assert "city.geojson: not GeoJSON" in refusal("run", site, cwd=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "."], "report.html exists already"),
        (["--out", "report.html"], "File exists"),
        (["--duration", "nan"], "must be 2 to 3600 s"),
        (["--source", "guess"], "'diffusion'"),
    ],
)
def test_the_demo_refuses_bad_arguments_and_touches_nothing(tmp_path, arguments, cause):
    (tmp_path / "report.html").write_text("mine")
    assert cause in refusal("demo", *arguments, cwd=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("module", ["cli.app", "nodes.driver", "nodes.agent"])
def test_light_programs_do_not_import_torch_or_numba(module):
    code = f"import sys, beamckm_ros.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"torch", "numba"} & set(loaded)
