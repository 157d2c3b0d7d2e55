import numpy as np
import pytest
import yaml

from scripts.make_signs import make_signs
from streamdet import StreamdetError
from streamdet.engine.model import load_model
from streamdet_train.run import fit_to_file
from streamdet_train.scoring import overlaps
from tests.conftest import ROOT, need_module
from tests.engine import twins


@pytest.fixture(autouse=True)
def torch():
    module = need_module("torch")
    module.set_num_threads(1)
    return module


def test_the_8_bit_network_agrees_with_the_float_one(torch):
    from streamdet_train.nets.export import quantise, quantise_head
    from streamdet_train.nets.loop import as_input, stack

    torch.manual_seed(0)
    network = stack([(3, 2, 1, 16), (3, 2, 1, 32), (4, 1, 0, 48)], 4, 5)
    samples = np.random.default_rng(0).integers(0, 128, (200, 16, 16, 4), np.uint8)
    for _ in range(30):
        network(as_input(samples))
    quantised, last = quantise(network[:-1], as_input(samples))
    weights, biases = quantise_head(network[-1], last.unit)
    exact = network(as_input(samples)).detach().flatten(1).numpy()
    rough = np.array([weights @ twins.network(quantised, sample).ravel() + biases for sample in samples])
    assert np.abs(rough - exact).mean() < 0.05 * exact.std()


def test_a_deeper_and_wider_network_starts_with_its_parents_answers(torch):
    from streamdet_train.nets.export import quantise
    from streamdet_train.nets.loop import as_input, stack
    from streamdet_train.nets.warm_start import inherit

    torch.manual_seed(0)
    samples = np.random.default_rng(0).integers(0, 128, (200, 16, 16, 4), np.uint8)
    first = stack([(3, 2, 1, 16), (3, 2, 1, 32), (4, 1, 0, 48)], 4, 1)[:-1]
    for _ in range(30):
        first(as_input(samples))
    parent = quantise(first, as_input(samples))[0]
    child = stack([(3, 2, 1, 32), (3, 1, 1, 32), (3, 2, 1, 32), (4, 1, 0, 64)], 4, 1)[:-1]
    unit = inherit(child, parent, as_input(samples)).unit
    expected = np.array([twins.network(parent, sample).ravel() for sample in samples])
    answers = child.train()(as_input(samples)).detach().flatten(1).numpy()[:, :48] / unit
    assert np.abs(answers - expected).mean() < 0.05 * expected.std()
    for layers, fault in ([(3, 2, 1, 16), (3, 2, 1, 16)], "wider"), ([(3, 2, 1, 16)], "layers that"):
        with pytest.raises(StreamdetError, match=fault):
            inherit(stack(layers, 4, 1)[:-1], parent, as_input(samples))


def test_a_recipe_with_a_backbone_and_a_verifier_trains_end_to_end(tmp_path):
    make_signs(tmp_path / "signs", 40)
    recipe = yaml.safe_load((ROOT / "configs" / "face.yaml").read_text())
    recipe |= {"label": "sign", "sets": [dict(name="signs", objects=1, background=1, hold_out=0.25, validate=True)]}
    recipe["augmentation"] = {"cut_share": 0, "cover_share": 0, "damage_share": 0}
    recipe["features"] |= {"steps": 220, "batch": 16}
    recipe["tree"] |= {"choices": [], "levels": [["position", "scale"]]}
    recipe["verifiers"] = [recipe["verifiers"][0] | {"steps": 350, "batch": 64}]
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    scores = fit_to_file(tmp_path / "recipe.yaml", tmp_path / "model.npz", tmp_path / "work")
    model = load_model(tmp_path / "model.npz")
    assert model.gate and (model.header.colour, len(model.verifiers), model.header.landmarks) == (True, 1, 0)
    assert scores["average_precision"] > 0.7

    recipe["tree"] |= {"objects": 1000, "background": 1000, "choices": [{"kind": "additive", "size": 1}], "levels": []}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    assert fit_to_file(tmp_path / "recipe.yaml", tmp_path / "svm.npz", tmp_path / "work")["average_precision"] > 0.7


def test_a_verifier_can_learn_from_the_boxes_that_the_one_before_it_gives(tmp_path):
    make_signs(tmp_path / "signs", 40)
    recipe = yaml.safe_load((ROOT / "configs" / "face.yaml").read_text())
    recipe |= {"label": "sign", "sets": [dict(name="signs", objects=1, background=1, hold_out=0.25, validate=True)]}
    recipe["augmentation"] = {"cut_share": 0.1, "cut_boxes": True, "cover_share": 0, "damage_share": 0}
    recipe["features"] |= {"steps": 220, "batch": 16, "tile": 4}
    first = recipe["verifiers"][0] | {"steps": 300, "batch": 32, "proposed": 0.7, "least_score": -3}
    recipe["verifiers"] = [first, first | {"jitter": 0.04, "carry": 0.5}]
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    assert fit_to_file(tmp_path / "recipe.yaml", tmp_path / "model.npz", tmp_path / "work")["average_precision"] > 0.7
    assert len(list((tmp_path / "work").glob("candidates-*.npz"))) == 2

    recipe["features"]["steps"], recipe["verifiers"] = 100, [first | {"steps": 100}]
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe | {"start": "model.npz", "seed": 2}))
    assert fit_to_file(tmp_path / "recipe.yaml", tmp_path / "tuned.npz", tmp_path / "work")["average_precision"] > 0.7
    models = [load_model(tmp_path / name) for name in ("model.npz", "tuned.npz")]
    for parent, child in zip(*([each.features, each.gate, each.verifiers[0]] for each in models), strict=True):
        assert np.corrcoef(parent.network.weights, child.network.weights)[0, 1] > 0.8


def test_the_iou_that_a_verifiers_score_learns_is_the_scorers(torch):
    from streamdet_train.nets.verifier import paired_iou

    boxes = np.random.default_rng(0).normal(0, 0.4, (2, 200, 4))
    sizes = np.exp(boxes[..., 2:]) * [0.7, 1]
    expected = overlaps(*np.concatenate([boxes[..., :2] - sizes / 2, sizes], 2)).diagonal()
    assert expected.min() == 0 and expected.max() > 0.6
    assert paired_iou(*torch.from_numpy(boxes), 0.7).numpy() == pytest.approx(expected, abs=1e-6)


def test_weights_that_meet_only_padding_stay_zero(torch, tmp_path):
    from streamdet_train.nets.loop import as_input, freeze_idle_taps, stack, train

    network = stack([(4, 2, 1, 16), (3, 2, 1, 16)], 1, 1)
    freeze_idle_taps(network, (4, 2))

    def loss(images):
        return [(network(as_input(images)) - 1).square().mean()] * 2

    train(
        network,
        lambda rng: [rng.integers(0, 128, (8, 4, 2, 1), np.uint8)],
        loss,
        steps=5,
        rate=1.0,
        seed=0,
        checkpoint=tmp_path / "network.pt",
    )
    assert network[3].weight.any((0, 1)).tolist() == [[False] * 3, [False, True, False], [False, True, False]]


def test_a_stopped_run_resumes_to_the_same_weights(torch, tmp_path, monkeypatch):
    from streamdet_train.nets import loop

    def run(name, steps_before_stop=99):
        torch.manual_seed(0)
        network, allowed = loop.stack([(4, 2, 0, 16)], 1, 1), iter(range(steps_before_stop))

        def loss(images):
            next(allowed)
            return [(network(loop.as_input(images)) - 1).square().mean()] * 2

        loop.train(
            network,
            lambda rng: [rng.integers(0, 128, (8, 4, 4, 1), np.uint8)],
            loss,
            steps=6,
            rate=1.0,
            seed=0,
            checkpoint=tmp_path / name,
        )
        return network[0].weight

    monkeypatch.setattr(loop, "_SAVE_SECONDS", -1)
    with pytest.raises(StopIteration):
        run("stopped.pt", 3)
    assert torch.equal(run("stopped.pt", 3), run("whole.pt"))


def test_muon_steps_as_torchs_own_does(torch):
    from streamdet_train.nets.muon import Muon

    torch.manual_seed(0)
    kernel = torch.nn.Parameter(torch.zeros(16, 8, 3, 3).to(memory_format=torch.channels_last))
    matrix = torch.nn.Parameter(torch.zeros(16, 72))
    ours, theirs = Muon([kernel]), torch.optim.Muon([matrix], 0.1, 0.03, adjust_lr_fn="match_rms_adamw")
    ours.param_groups[0]["lr"] = 0.1
    for _ in range(3):
        matrix.grad = torch.randn(16, 72)
        kernel.grad = matrix.grad.view(16, 3, 3, 8).permute(0, 3, 1, 2).clone()
        ours.step()
        theirs.step()
    assert (kernel.permute(0, 2, 3, 1).flatten(1) - matrix).norm() < 0.03 * matrix.norm()
