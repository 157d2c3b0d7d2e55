import msgspec
import pytest

from streamdet import StreamdetError
from streamdet.catalogue import read_header
from streamdet_train.recipe import Recipe, load_yaml
from tests.conftest import ROOT


@pytest.mark.parametrize("name", ["face", "face-svm", "person", "person-svm"])
def test_a_shipped_model_was_made_by_its_recipe(name):
    made_by = msgspec.convert(read_header(name).training["recipe"], Recipe)
    assert made_by == load_yaml(ROOT / "configs" / f"{name}.yaml", Recipe)


def test_person_starts_from_a_model_that_a_recipe_makes():
    second = load_yaml(ROOT / "configs" / "person.yaml", Recipe)
    first = load_yaml((ROOT / "configs" / second.start).with_suffix(".yaml"), Recipe)
    assert (first.label, first.start, first.features.layers) == ("person", "", second.features.layers)


def test_an_unknown_key_is_named(tmp_path):
    (tmp_path / "recipe.yaml").write_text((ROOT / "configs" / "face.yaml").read_text().replace("levels", "widow"))
    with pytest.raises(StreamdetError, match=r"recipe\.yaml: .*widow.*tree"):
        load_yaml(tmp_path / "recipe.yaml", Recipe)
