"""A kill, a full disk, a second writer or a damaged byte loses nothing and poisons nothing."""

import os
import subprocess
import sys

import numpy as np
import pytest
from block_site import HIDDEN_M, blocks_file

from beamckm_ros import InputError, build_map, load_site
from beamckm_ros.maps import cache
from beamckm_ros.tensorfile import read_tensors, write_tensors

OLD = {"weights": np.arange(12, dtype=np.float32).reshape(3, 4).T, "step": np.array(7)}
# The kernel ends a write at this size: with SIGXFSZ it kills, and without, it is a full disk.
CUT_OFF = """
import resource, signal, sys
from pathlib import Path
import numpy as np
from beamckm_ros.maps.cache import cached_field
from beamckm_ros.tensorfile import write_tensors
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
"""


@pytest.fixture
def fields(tmp_path, monkeypatch):
    monkeypatch.setenv("BEAMCKM_CACHE_DIR", str(tmp_path / "cache"))
    return cache.cache_dir()


def cut_off(handler, write, folder):
    command = [sys.executable, "-c", CUT_OFF + write, handler]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == (1 if handler == "SIG_IGN" else -25), result.stderr
    return result.stderr


@pytest.mark.parametrize("handler", ["SIG_DFL", "SIG_IGN"], ids=["killed", "disk full"])
def test_a_write_that_is_cut_off_keeps_the_old_checkpoint(tmp_path, handler):
    write_tensors(tmp_path / "model", "checkpoint", OLD, {})
    cut_off(
        handler, "write_tensors(Path('model'), 'checkpoint', {'a': np.ones(9999)}, {})", tmp_path
    )
    np.testing.assert_equal(read_tensors(tmp_path / "model", "checkpoint")[0], OLD)


@pytest.mark.parametrize("handler", ["SIG_DFL", "SIG_IGN"], ids=["killed", "disk full"])
def test_a_write_that_is_cut_off_leaves_nothing_in_the_cache(tmp_path, fields, handler):
    message = cut_off(handler, "cached_field({}, lambda: np.ones(9999))", tmp_path)
    assert ("Make room for the map" in message) == (handler == "SIG_IGN")
    for left in fields.iterdir():
        os.utime(left, (0, 0))
    assert cache.cached_field({}, lambda: np.full(3, 2)).tolist() == [2, 2, 2]
    assert len(list(fields.iterdir())) == 1


def test_two_processes_build_the_same_map_at_once(tmp_path, fields, monkeypatch):
    path = blocks_file(tmp_path)
    # Each waits inside the making of the first field until the other is there too.
    build = f"""
import sys, beamckm_ros as b
from beamckm_ros.maps.sources import FieldMaker
make = FieldMaker.__call__
FieldMaker.__call__ = lambda *given: print(flush=True) or sys.stdin.read() or make(*given)
print(b.build_map(b.load_site({str(path)!r}), "prior").gain_db("a", [0.25] * 16, {HIDDEN_M}))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    builders = [subprocess.Popen([sys.executable, "-c", build], **pipes) for _ in range(2)]
    assert [builder.stdout.readline() for builder in builders] == ["\n", "\n"]
    for builder in builders:
        builder.stdin.close()
    gains_db = [float(builder.stdout.read()) for builder in builders]
    assert [builder.wait() for builder in builders] == [0, 0]
    assert len(list(fields.iterdir())) == 2
    monkeypatch.setenv("BEAMCKM_CACHE_DIR", str(tmp_path / "alone"))
    alone_db = build_map(load_site(path), "prior").gain_db("a", [0.25] * 16, HIDDEN_M)
    assert gains_db == [alone_db, alone_db]


def test_any_damaged_byte_is_refused_or_changes_nothing(tmp_path):
    path, rng, refused = tmp_path / "model", np.random.default_rng(0), 0
    write_tensors(path, "checkpoint", OLD, {"depth": 2})
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([rng.integers(128)]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                np.testing.assert_equal(read_tensors(path, "checkpoint"), (OLD, {"depth": 2}))
            except InputError as error:
                assert str(path) in str(error)
                refused += 1
    assert refused > 1.9 * len(whole)
