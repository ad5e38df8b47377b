"""From tracing to scoring, with real parts and very few steps."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from block_site import HIDDEN_M, blocks_file, station
from typer.testing import CliRunner

import beamckm_ros
from beamckm_ros import InputError, build_map, load_site
from beamckm_ros.cli.app import app
from beamckm_ros.evaluation.models import score_maps
from beamckm_ros.maps.sources import SHIPPED_MODEL
from beamckm_ros.model.checkpoint import load_model
from beamckm_ros.radio.arrays import point_at
from beamckm_ros.tensorfile import read_tensors
from beamckm_ros.training import loop
from beamckm_ros.training.dataset import make_dataset
from beamckm_ros.training.loop import Recipe, train
from beamckm_ros.training.samples import Sample, sample_paths

pytest.importorskip("sionna.rt", reason="needs the raytrace extra")


def beamckm(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    beamckm(
        "dataset",
        blocks_file(folder),
        "--out",
        folder,
        "--samples",
        2,
        "--layers",
        1,
        "--rays",
        400_000,
    )
    return folder


def same_weights(one, other):
    pairs = zip(*(load_model(path, "cpu").parameters() for path in (one, other)), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def test_a_data_set_resumes_and_takes_cities_too(data, tmp_path):
    written = [path.stat().st_mtime_ns for path in sample_paths(data)]
    make_dataset([data / "site.yaml"], data, samples=2, layers=1, rays=400_000)
    assert [path.stat().st_mtime_ns for path in sample_paths(data)] == written
    assert [Sample.load(path).station.id for path in sample_paths(data)] == ["a", "b"]

    make_dataset([data / "blocks.geojson"], tmp_path, samples=1, layers=1, rays=20_000)
    sample = Sample.load(*sample_paths(tmp_path))
    assert sample.truth.shape[:3] == (1, 128, 128)
    assert sample.truth[..., 0].max() > 0
    assert sample.footprints.roof_m(sample.station.position_m[:2]) < sample.station.position.up_m


def test_a_stopped_run_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY", 3)
    recipe, whole, broken = (
        Recipe(steps=10, batch=1, surveys=1),
        tmp_path / "whole",
        tmp_path / "broken",
    )
    train(data, whole, recipe, "cpu")

    def interrupt(progress):
        if progress.done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(data, broken, recipe, "cpu", interrupt)
    with pytest.raises(InputError, match="steps = 10, not 11"):
        train(data, broken, Recipe(steps=11, batch=1, surveys=1), "cpu")
    seen = []
    train(data, broken, recipe, "cpu", seen.append)
    assert [progress.done for progress in seen if progress.terms] == [7, 8, 9, 10]
    assert same_weights(whole, broken)
    with pytest.raises(InputError, match="exists already"):
        train(data, whole, recipe)


def test_the_aligner_learns_from_a_city_s_outlines(data, tmp_path):
    with pytest.raises(InputError, match="20 buildings or more"):
        train(data, tmp_path / "few", Recipe(steps=1, aligner_steps=1), "cpu")
    munich = Path(beamckm_ros.__file__).parent / "sim/munich/buildings.geojson"
    make_dataset([munich], tmp_path, samples=1, layers=1, rays=20_000)
    seen, recipe = [], Recipe(steps=1, batch=1, surveys=0, aligner_steps=200)
    train(tmp_path, tmp_path / "own", recipe, "cpu", seen.append)
    left = [progress.terms["error_left"] for progress in seen if progress.stage == "aligner"]
    assert len(left) == 200
    assert sum(left[-40:]) / 40 < 0.8 < sum(left[:20]) / 20


def test_fine_tuning_on_a_site_lowers_the_error_there(data, tmp_path):
    out = tmp_path / "tuned.safetensors"
    beamckm("train", data, "--out", out, "--start-from", "shipped", "--steps", 60, "--batch", 2,
            "--surveys", 0, "--learning-rate", 1e-3)  # fmt: skip
    models = {"tuned": load_model(out), "shipped": load_model(SHIPPED_MODEL)}
    figures = score_maps(sample_paths(data), models)
    assert figures["tuned"]["mae_db"] < figures["shipped"]["mae_db"]


def test_two_processes_train_one_model_under_torchrun(data, tmp_path):
    alone, together = tmp_path / "alone", tmp_path / "together"
    train(data, alone, Recipe(steps=10, batch=1, surveys=1), "cpu")
    subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1",
         "--nproc-per-node=2", "-m", "beamckm_ros.cli", "train", data, "--out", together,
         "--steps=10", "--batch=1", "--surveys=1", "--device=cpu"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=300,
    )  # fmt: skip
    assert read_tensors(together, "checkpoint")[1]["recipe"]["processes"] == 2
    assert not same_weights(alone, together)


def test_the_paper_preset_trains_saves_and_loads(data, tmp_path):
    stages = []
    train(
        data, tmp_path / "paper", Recipe("paper", steps=2, batch=1, surveys=0), "cpu", stages.append
    )
    assert [progress.stage for progress in stages if progress.terms] == ["vae", "diffusion"]
    model = load_model(tmp_path / "paper", "cpu")
    assert model.config.depth == 12
    assert model.dit.exit.weight.abs().max() > 0  # it starts at zero


def test_a_model_of_the_paper_s_form_compiles_to_a_map(data, tmp_path):
    train(data, tmp_path / "own", Recipe("line-of-sight", steps=4, batch=1, surveys=0), "cpu")
    path = blocks_file(tmp_path, stations=[station("a", -70, 0, 90)], controller={"model": "own"})
    site = load_site(path)
    gain_db = build_map(site).gain_db("a", point_at(site.stations[0], HIDDEN_M), HIDDEN_M)
    assert -150 < gain_db < -50


def test_evaluate_ranks_the_maps_and_the_sca_modes(data, tmp_path):
    train(data, tmp_path / "unet", Recipe("unet", steps=2, batch=1, surveys=0), "cpu")
    out = tmp_path / "figures.json"
    result = beamckm("evaluate", data, "--model", tmp_path / "unet", "--out", out)
    figures = json.loads(out.read_text())
    error_db = {name: row["mae_db"] for name, row in figures["exact"].items()}
    assert error_db["constant"] > error_db["line-of-sight prior"] > 2 * error_db["shipped"]
    assert figures["rough"]["multipath prior"]["mae_db"] > error_db["multipath prior"]
    loss_db = {name: row["beam_loss_db"] for name, row in figures["sca"].items()}
    assert max(loss_db["field"], loss_db["unrolled, from field"]) < loss_db["pointing"] - 5
    assert "unet" in result.output
