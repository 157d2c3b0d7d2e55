import json

import cv2
import msgspec
import numpy as np
import pytest
import yaml

torch = pytest.importorskip("torch")

from streamdet import StreamdetError  # noqa: E402
from streamdet.identity.align import TEMPLATE  # noqa: E402
from streamdet.identity.model import SHIPPED, load_embedding  # noqa: E402
from streamdet_train.identity.distil import person_means  # noqa: E402
from streamdet_train.identity.recipe import EmbeddingRecipe  # noqa: E402
from streamdet_train.identity.teacher import Teacher  # noqa: E402
from streamdet_train.recipe import load_yaml  # noqa: E402
from streamdet_train.run import fit_to_file  # noqa: E402
from tests.conftest import ROOT  # noqa: E402

LAYERS = """7767517
8 9
Input data 0 1 data
Convolution a 1 1 data a 0=8 1=56 3=56 4=0 5=0 6=75264
BatchNorm b 1 1 a b 0=8
Split c 1 2 b c0 c1
ConvolutionDepthWise d 1 1 c1 d 0=8 1=1 3=1 4=0 5=0 6=8 7=8
PReLU e 1 1 d e 0=8
BinaryOp f 2 1 e c0 f 0=0
Convolution g 1 1 f g 0=128 1=2 3=1 4=0 5=1 6=4096
"""


def write_teacher(folder):
    """A network in ncnn's format that sees only vertical changes of colour. Returns the same as a function."""
    random = np.random.default_rng(0)
    first = random.normal(size=(8, 3))
    slope, mean, variance, offset, gain, leak = random.uniform(0.5, 1, (6, 8))
    last = random.normal(size=(128, 8))
    kernels = np.repeat(first / 56**2, 56**2), last[..., None] * [1, 1, -1, -1]
    parts = [0], kernels[0], slope, mean, variance, offset, [0], gain, leak, [0], kernels[1], np.zeros(128)
    np.concatenate([np.ravel(part) for part in parts]).astype("<f4").tofile(folder / "teacher.bin")
    (folder / "teacher.param").write_text(LAYERS)

    def embed(crops):
        cells = (crops.reshape(-1, 2, 56, 2, 56, 3).mean((2, 4)) - 127.5) / 128 @ first.T
        cells = (cells - mean) / np.sqrt(variance) * slope + offset
        cells = cells + gain * cells * np.where(cells > 0, 1, leak)
        vectors = (cells[:, 0] - cells[:, 1]).sum(1) @ last.T
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return embed


def crops(count, seed):
    return np.random.default_rng(seed).integers(30, 220, (count, 2, 1, 3), np.uint8).repeat(56, 1).repeat(112, 2)


def test_the_teacher_is_read_as_ncnn_runs_it(tmp_path):
    expected = write_teacher(tmp_path)(crops(4, 0))
    found = Teacher(tmp_path / "teacher.param")(torch.from_numpy(crops(4, 0)).permute(0, 3, 1, 2).float())
    assert found.numpy() == pytest.approx(expected, abs=1e-3)
    (tmp_path / "teacher.bin").write_bytes(bytes(40))
    with pytest.raises(StreamdetError, match="not MobileFaceNet"):
        Teacher(tmp_path / "teacher.param")


def test_only_faces_that_bear_out_their_name_move_to_their_persons_mean():
    vectors = np.array([[0.8, 0.6], [0.8, -0.6], [-1, 0], [1, 0], [0.6, 0.8]], np.float32)
    means = person_means(vectors[[0, 0, 0, 1, 1, 1, 2, 3, 4]], np.array(["a"] * 7 + ["unnamed"] * 2))
    assert means == pytest.approx(np.array([[1, 0]] * 6 + vectors[2:].tolist()), abs=1e-6)


def test_the_engine_gives_what_the_teacher_taught(tmp_path):
    teacher, points = write_teacher(tmp_path), TEMPLATE.tolist()
    face = {"box": [16, 8, 80, 104], "eyes": points[:2], "nose": points[2], "mouth_corners": points[3:]}
    (tmp_path / "set").mkdir()
    with (tmp_path / "set" / "labels.jsonl").open("w") as labels:
        for number, crop in enumerate(crops(120, 1)):
            cv2.imwrite(tmp_path / "set" / f"{number}.png", crop)
            print(json.dumps({"image": f"{number}.png", "faces": [face]}), file=labels)
    recipe = {"method": "embedding", "teacher": "teacher.param", "min_height": 32, "side": 16}
    recipe |= {"sets": [{"name": "set", "share": 1, "hold_out": 0.2, "thresholds": True}]}
    recipe |= {"layers": [[4, 4, 1, 16], [4, 1, 0, 48]]}
    recipe |= {"steps": 120, "rate": 0.06, "batch": 24, "fresh": 2, "pool": 64}
    (tmp_path / "recipe.yaml").write_text(yaml.dump(recipe))
    fit_to_file(tmp_path / "recipe.yaml", tmp_path / "out.npz", tmp_path / "work")
    model = load_embedding(tmp_path / "out.npz")
    ours, theirs = (
        np.inner(each, each)[np.triu_indices(30, 1)] for each in (model.embed(crops(30, 2)), teacher(crops(30, 2)))
    )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.5
    assert model.header.training["recipe"]["steps"] == 120


def test_the_shipped_embedding_was_made_by_its_recipe():
    made_by = msgspec.convert(load_embedding(SHIPPED).header.training["recipe"], EmbeddingRecipe)
    assert made_by == load_yaml(ROOT / "configs" / "identity.yaml", EmbeddingRecipe)
