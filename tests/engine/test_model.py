import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.make_sample import portraits
from streamdet import Detector, StreamdetError
from streamdet.catalogue import MODELS, find_model, read_header, shipped_models
from streamdet.engine.model import load_model
from tests.conftest import ROOT

FACE = dict(np.load(find_model("face")))


def changed(path, **arrays):
    np.savez(path, **FACE | arrays)
    return path


def header_with(**fields):
    return np.frombuffer(json.dumps(json.loads(FACE["header"].tobytes()) | fields).encode(), np.uint8)


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_model_is_small_has_a_card_and_survives_saving(name, tmp_path):
    assert find_model(name).stat().st_size < 2_000_000
    assert (MODELS / f"{name}.md").is_file()
    load_model(name).save(tmp_path / "copy.npz")
    image = portraits()[1]
    assert Detector(tmp_path / "copy.npz", threshold=0).detect(image) == Detector(name, threshold=0).detect(image)


@pytest.mark.parametrize(("version", "shape", "landmarks"), [(1, (64, 96), 2), (2, (64, 96, 3), 5)])
def test_a_model_of_each_format_opens_and_gives_what_it_gave(version, shape, landmarks):
    """The files are fixed for ever. Each has a backbone, a box regression and a verifier. The first has both kinds of
    node, and the second colour and a gate."""
    path = ROOT / "tests" / "fixtures" / f"model-format-{version}.npz"
    found = Detector(path, threshold=0).detect((np.indices(shape).prod(0) % 251).astype(np.uint8))
    expected = json.loads(path.with_suffix(".json").read_text())
    assert np.array([[*d.box, d.score] for d in found]) == pytest.approx(np.array(expected), abs=1e-3)
    assert (read_header(path).landmarks, read_header(path).colour) == (landmarks, version > 1)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(StreamdetError, match=r"model cat: no such file.*face"):
        load_model("cat")


@pytest.mark.parametrize("length", [0, 3, 1000, -30])
def test_a_cut_file_is_refused(length, tmp_path):
    (tmp_path / "cut.npz").write_bytes(find_model("face").read_bytes()[:length])
    with pytest.raises(StreamdetError, match="damaged"):
        load_model(tmp_path / "cut.npz")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(StreamdetError, match="upgrade"):
        load_model(changed(tmp_path / "new.npz", header=header_with(format=3)))


def test_nothing_is_unpickled(tmp_path):
    with pytest.raises(StreamdetError, match="damaged"):
        load_model(changed(tmp_path / "pickle.npz", **{"tree.nodes": np.array([{}])}))


@pytest.mark.parametrize("fields", [{"window": [30, 30]}, {"least_height": 0}, {"features": "x"}, {"merge": "x"}])
def test_a_header_that_does_not_fit_is_refused(fields, tmp_path):
    with pytest.raises(StreamdetError, match="damaged"):
        load_model(changed(tmp_path / "bad.npz", header=header_with(**fields)))


@pytest.mark.parametrize("name", [name for name in FACE if name != "header"])
def test_an_array_of_the_wrong_length_is_refused(name, tmp_path):
    with pytest.raises(StreamdetError, match="damaged"):
        load_model(changed(tmp_path / "bad.npz", **{name: FACE[name][:-1]}))


@given(
    st.sampled_from([name for name, array in FACE.items() if array.dtype.itemsize == 8]),
    st.integers(0, 10_000),
    st.sampled_from([-(2**63), -1, 0, 1, 2, 63, 10**6, 2**62]),
)
def test_any_wrong_number_is_refused_or_harmless(tmp_path_factory, name, place, value):
    array = FACE[name].copy()
    array.flat[place % array.size] = value
    with contextlib.suppress(StreamdetError):
        found = Detector(changed(tmp_path_factory.mktemp("model") / "bad.npz", **{name: array})).detect(portraits()[0])
        assert all(0 <= detection.score <= 1 for detection in found)
