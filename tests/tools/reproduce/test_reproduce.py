import re

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from streamdet.errors import StreamdetError
from streamdet_train.reproduce import command
from streamdet_train.reproduce.page import Page
from tests.conftest import ROOT
from tests.tools.paper.toy import draw_face, scene, write_set, write_toy


def blocks(text):
    return dict(re.findall(r"<!-- ([\w-]+) -->(.*?)<!-- /\1 -->", text, re.DOTALL))


def rows(block):
    return [line.strip("| ").split(" | ") for line in block.strip().splitlines()[2:]]


def write_test_sets(folder):
    rng, faces = np.random.default_rng(1), {}
    for name in ("newtest_mona-lisa", "test_blues-double", "test_original2"):
        image = scene(rng, 100)
        faces[name] = image, {"faces": [{"eyes": draw_face(image, rng.uniform(40, 60, 2), 16)}]}
    write_set(folder / "cmu_mit", faces)
    write_set(folder / "portraits", faces)
    for kind in range(3):
        (folder / "objects" / str(kind)).mkdir(parents=True)
        for n in range(32):
            cv2.imwrite(
                str(folder / f"objects/{kind}/{n}.jpg"), cv2.circle(scene(rng, 60), (30, 30), 9 + 9 * kind, 0, 2)
            )
    for name in ("inria_train", "inria_test"):
        streets = [cv2.rectangle(scene(rng, 300), (30, 50), (60, 150), 0, -1) for _ in range(4)]
        write_set(
            folder / name, {n: (image, {"people": [{"box": [30, 50, 30, 100]}]}) for n, image in enumerate(streets)}
        )
    for part in ("train_set", "test_set"):
        (folder / "daimler_crops" / part).mkdir(parents=True)
        for n in range(24):
            crop = cv2.resize(scene(rng, 40), (18, 36))
            crop[4:32, 6 : 6 + 6 * (n % 2)] = 0
            cv2.imwrite(str(folder / "daimler_crops" / part / f"{'NP'[n % 2]}{n}.pgm"), crop)


def test_one_command_fills_every_block_of_the_docs_page(tmp_path):
    recipe, page = write_toy(tmp_path), tmp_path / "papers.md"
    write_test_sets(tmp_path)
    options = {"data": tmp_path, "test": tmp_path, "work": tmp_path / "work", "recipe": recipe, "page": page}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    CliRunner().invoke(
        command, [*arguments, "--examples=100", f"--caltech={tmp_path / 'objects'}"], catch_exceptions=False
    )

    written = blocks(page.read_text("utf-8"))
    assert written.keys() == blocks((ROOT / "docs" / "papers.md").read_text("utf-8")).keys()
    plots = re.findall(r"\(<(.*\.svg)>\)", page.read_text("utf-8"))
    assert len(plots) == 1
    assert all(0 < (tmp_path / plot).stat().st_size < 100_000 for plot in plots)
    single, free, graded = (int(row[3].split()[0].replace(",", "")) for row in rows(written["costs"])[:3])
    assert single > free > graded
    assert {row[-1] for row in rows(written["costs"])} == {"1 of 1"}
    assert float(rows(written["readings"])[-1][-1].rstrip("%")) > 60
    assert all(float(row[3].split()[0]) > 90 for row in rows(written["caltech"]))
    assert all(float(row[2].split()[0]) > 90 for row in rows(written["daimler"]))
    assert all(float(row[3]) > 90 for row in rows(written["inria"]) if row[1].startswith("φ₂"))


def test_prose_is_kept_even_after_a_block_that_has_lost_its_end(tmp_path):
    path = tmp_path / "page.md"
    path.write_text("before\n<!-- a -->\nold\n<!-- /a -->\nbetween\n<!-- b -->\nafter\n")
    for name in "abb":
        Page(path).table(name, ["x"], [[r"\1"]])
    table = "\n\n| x |\n| --- |\n| \\1 |\n\n"
    assert path.read_text() == (
        f"before\n<!-- a -->{table}<!-- /a -->\nbetween\n<!-- b -->\nafter\n\n<!-- b -->{table}<!-- /b -->\n"
    )


@pytest.mark.parametrize(("name", "message"), [("recipe.yaml", "md file"), ("absent/page.md", "no folder")])
def test_only_a_markdown_file_is_written(tmp_path, name, message):
    with pytest.raises(StreamdetError, match=message):
        Page(tmp_path / name)
