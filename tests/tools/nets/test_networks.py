import numpy as np
import pytest
import yaml

from scripts.make_signs import make_signs
from streamdet.engine.model import load_model
from streamdet_train.run import fit_to_file
from tests.conftest import ROOT, need_module
from tests.engine import twins


@pytest.fixture(autouse=True)
def torch():
    module = need_module("torch")
    module.set_num_threads(1)
    return module


def test_the_8_bit_network_agrees_with_the_float_one(torch):
    from streamdet_train.nets.export import quantise
    from streamdet_train.nets.loop import as_input, stack

    torch.manual_seed(0)
    network = stack([(4, 2, 1, 16), (3, 2, 1, 32), (4, 1, 0, 48)], 1, 0, 5)
    samples = np.random.default_rng(0).integers(0, 128, (200, 16, 16), np.uint8)
    for _ in range(30):
        network(as_input(samples))
    quantised, weights, biases = quantise(network, samples)
    exact = network(as_input(samples)).detach().flatten(1).numpy()
    rough = np.array([weights @ twins.network(quantised, sample).ravel() + biases for sample in samples])
    assert np.abs(rough - exact).mean() < 0.05 * exact.std()


def test_a_recipe_with_filters_and_a_verifier_trains_end_to_end(tmp_path):
    make_signs(tmp_path / "signs", 40)
    recipe = yaml.safe_load((ROOT / "configs" / "face.yaml").read_text())
    recipe |= {"label": "sign", "sets": [dict(name="signs", objects=1, background=1, hold_out=0.25, validate=True)]}
    recipe["augmentation"] = {"cut_share": 0, "cover_share": 0, "damage_share": 0}
    recipe["features"]["steps"] = 120
    recipe["tree"] |= {"objects": 2000, "background": 2000, "choices": [{"kind": "additive", "size": 1}]}
    recipe["verifiers"] = [recipe["verifiers"][0] | {"steps": 400, "warm_up_steps": 0}]
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    scores = fit_to_file(tmp_path / "recipe.yaml", tmp_path / "model.npz", tmp_path / "work")
    model = load_model(tmp_path / "model.npz")
    assert (model.features.kind, len(model.verifiers), model.header.has_eyes) == ("filters", 1, False)
    assert scores["average_precision"] > 0.7
