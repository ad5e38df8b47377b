import numpy as np
import pytest
import torch
from block_site import HIDDEN_M, blocks

from beamckm_ros import InputError, build_map
from beamckm_ros.maps.sources import SHIPPED_MODEL
from beamckm_ros.model.beam_inputs import BeamInputs
from beamckm_ros.model.checkpoint import load_model, pick_device, save_model
from beamckm_ros.model.cities import scenes_for
from beamckm_ros.model.config import PRESETS, ModelConfig
from beamckm_ros.model.ddim import Ddim
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.radio.arrays import point_at, random_beams
from beamckm_ros.radio.grid import Grid
from beamckm_ros.tensorfile import VERSIONS, write_tensors


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    site = blocks(tmp_path_factory.mktemp("site"))
    grid = Grid.around(site.stations[0], site.area, [30.0])
    model = load_model(SHIPPED_MODEL, "cpu")
    return scenes_for(model, site.footprints, site.stations[0], grid, site.carrier_hz, 1.0)[0]


def two_beams(model, scene):
    inputs = BeamInputs(scene, model.like)
    beams = torch.from_numpy(random_beams(scene.array, 2, np.random.default_rng(0)))
    return inputs.for_beams(inputs.correlation(beams.to(model.like.device)))


def test_sampling_is_deterministic_and_leaves_the_global_seed_alone(scene):
    model = load_model(SHIPPED_MODEL, "cpu")
    inputs, state = two_beams(model, scene), torch.get_rng_state()
    assert torch.equal(model(*inputs), model(*inputs))
    assert torch.equal(state, torch.get_rng_state())


def test_the_beam_reaches_the_output_by_both_paths(scene):
    model = load_model(SHIPPED_MODEL, "cpu")
    planes, patterns = two_beams(model, scene)
    output = model(planes[:1], patterns[:1])
    assert (model(planes[1:], patterns[:1]) - output).abs().max() > 1e-3
    assert (model(planes[:1], patterns[1:]) - output).abs().max() > 1e-5


@pytest.mark.parametrize("preset", ["small", "paper"])
def test_ddim_with_a_perfect_denoiser_finds_the_clean_latent(preset):
    config = PRESETS[preset]
    ddim, (clean, start) = Ddim(config), torch.randn(2, 3, 4, 8, 8)

    def perfect(latent, time):
        alpha_bar = ddim.alpha_bar[(time * config.timesteps).round().long()].reshape(-1, 1, 1, 1)
        noise = (latent - alpha_bar.sqrt() * clean) / (1 - alpha_bar).sqrt()
        velocity = alpha_bar.sqrt() * noise - (1 - alpha_bar).sqrt() * clean
        return noise if config.predicts == "noise" else velocity

    assert torch.allclose(ddim.sample(perfect, start), clean, atol=1e-3)
    assert ddim.loss(perfect, clean) < 1e-4
    assert ddim.alpha_bar[-1] == pytest.approx({"small": 0, "paper": 0.28}[preset], abs=0.01)


def test_the_paper_preset_has_the_published_shape():
    with torch.device("meta"):
        model = BeamCkmDiff(PRESETS["paper"])
        assert model.encoder(torch.empty(1, 1, 256, 256))[0].shape == (1, 8, 32, 32)
        assert model.condition(torch.empty(1, 3, 256, 256))[0].shape == (1, 32, 32, 32)
    assert model.dit.positions.shape == (256, 512)
    assert sum(p.numel() for p in model.dit.parameters()) == pytest.approx(57e6, rel=0.03)


def test_every_tensor_stays_on_the_model_s_device(scene):
    """The meta device refuses a CPU tensor as CUDA would, and every machine has it."""
    model = load_model(SHIPPED_MODEL, "cpu").to("meta")
    assert model(*two_beams(model, scene)).device.type == "meta"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(scene):
    models = [load_model(SHIPPED_MODEL, device) for device in ("cpu", "auto")]
    on_cpu, on_gpu = (model(*two_beams(model, scene)) for model in models)
    assert on_gpu.is_cuda
    assert (on_gpu.cpu() - on_cpu).abs().mean() < 0.01 * on_cpu.abs().mean()


def test_bad_checkpoints_and_devices_are_refused_with_the_cause(tmp_path, monkeypatch):
    path, model = tmp_path / "model.safetensors", BeamCkmDiff(ModelConfig())
    path.write_bytes(SHIPPED_MODEL.read_bytes()[:-100])
    with pytest.raises(InputError, match="not a whole checkpoint"):
        load_model(path)
    model.config = ModelConfig(depth=3)
    save_model(model, path, {})
    with pytest.raises(InputError, match="do not fit"):
        load_model(path)
    with monkeypatch.context() as patch:
        patch.setitem(VERSIONS, "checkpoint", 99)
        save_model(model, path, {})
    with pytest.raises(InputError, match="newer release"):
        load_model(path)
    with pytest.raises(InputError, match="CUDA devices"):
        pick_device("cuda:99")


def test_a_checkpoint_of_version_1_which_has_no_aligner_still_makes_a_map(tmp_path, monkeypatch):
    shipped, path = load_model(SHIPPED_MODEL, "cpu"), tmp_path / "old.safetensors"
    weights = {k: v.numpy() for k, v in shipped.state_dict().items() if not k.startswith("aligner")}
    facts = {"config": shipped.config.model_dump(exclude={"aligner"}), "recipe": {}}
    with monkeypatch.context() as patch:
        patch.setitem(VERSIONS, "checkpoint", 1)
        write_tensors(path, "checkpoint", weights, facts)
    assert load_model(path).aligner is None
    site = blocks(tmp_path, controller={"map_error": 0.5})
    query = "a", point_at(site.stations[0], (-20, 50, 20)), HIDDEN_M
    old_db = build_map(site.with_controller(model=path)).gain_db(*query)
    assert old_db == pytest.approx(build_map(site).gain_db(*query), abs=3)
