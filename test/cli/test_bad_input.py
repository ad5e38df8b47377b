"""Every command, as a process with little memory: one line, exit code 2, and nothing written."""

import resource
import subprocess
import sys

import pytest
from field_site import field_file

MEMORY_BYTES = 2 * 2**30
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
FILES = {
    "deep.yaml": "origin: " + "[" * 100_000,
    "laughs.yaml": LAUGHS + "origin: *a60",
    "deep.geojson": "[" * 1_000_000,
    "deep.plan": "[" * 1_000_000,
    "years.csv": "time_s,x,y,z\n" + "".join(f"{n * 8e4},0,0,30\n" for n in range(400)),
    "text.safetensors": "text",
    "sample-0.safetensors": "text",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    for name in ("huge.yaml", "huge.osm", "huge.csv"):
        with (folder / name).open("w") as file:
            file.truncate(20 * 2**30)  # sparse
    field_file(folder)
    field_file(folder / "wide", area={"size_m": 20_000, "cell_m": 0.5})
    return folder


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("map huge.yaml", "limit of 1 MB"),
        ("map wide/site.yaml", "past the limit of 8,000,000"),
        ("map /dev/zero", "not a regular file"),
        ("run laughs.yaml", "unknown key"),
        ("run site.yaml --poses dji", "Choose from pose, odometry"),
        ("run site.yaml --channel air", "'prior'"),
        ("doctor deep.yaml", "nested too deeply"),
        ("world absent.yaml", "No such file"),
        ("gazebo --duration 1e9", "must be 2 to 3600 s"),
        ("init huge.osm --out new.yaml", "limit of 256 MB"),
        ("init deep.geojson --out new.yaml", "not GeoJSON"),
        ("replay site.yaml huge.csv", "limit of 256 MB"),
        ("replay site.yaml deep.plan", "not a QGroundControl plan"),
        ("replay site.yaml years.csv", "past the limit of 12"),
        ("replay site.yaml years.csv --move-to here", "EAST,NORTH"),
        ("dataset absent.geojson --out data", "absent.geojson"),
        ("train wide --out new.safetensors", "wide"),
        ("evaluate . --model text.safetensors", "text.safetensors: not a whole checkpoint"),
        ("train . --out new.safetensors --preset line-of-sight --aligner-steps 1", "no aligner"),
    ],
)
def test_bad_input_gets_one_message(folder, command, cause):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))

    before = sorted(folder.rglob("*"))
    done = subprocess.run(
        [sys.executable, "-P", "-m", "beamckm_ros.cli", *command.split()],
        capture_output=True, text=True, cwd=folder, preexec_fn=cap,
    )  # fmt: skip
    assert done.returncode == 2, done.stderr
    (line,) = (done.stdout + done.stderr).splitlines()
    assert cause in line
    assert sorted(folder.rglob("*")) == before
