"""Tiny made-up sets and a recipe, on which the paper's whole method runs in seconds."""

import json

import cv2
import numpy as np
import yaml

from tests.conftest import ROOT


def scene(rng, side=160):
    coarse = rng.integers(40, 216, (side // 10, side // 10), dtype=np.uint8)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def draw_face(image, middle, distance, tilt=0.0):
    """Draw a cartoon face, and return its eyes."""
    along = distance * np.exp(1j * np.radians(tilt))

    def blob(offset, radii, colour):
        centre = complex(*middle) + offset * along - (0.5 + 0.5j)
        sizes = [round(16 * distance * radius) for radius in radii]
        cv2.ellipse(image, (round(16 * centre.real), round(16 * centre.imag)), sizes, tilt, 0, 360, colour, -1, 8, 4)

    blob(0.2j, (1.2, 1.5), 235)
    for offset, radii in (-0.5, (0.28, 0.28)), (0.5, (0.28, 0.28)), (1j, (0.5, 0.18)):
        blob(offset, radii, 10)
    return [[eye.real, eye.imag] for eye in (complex(*middle) - along / 2, complex(*middle) + along / 2)]


def write_set(folder, pictures):
    """`pictures` maps a name to its image and the rest of its line of labels."""
    folder.mkdir(parents=True)
    for name, (image, _) in pictures.items():
        cv2.imwrite(str(folder / f"{name}.png"), image)
    lines = [json.dumps({"image": f"{name}.png", **labels}) for name, (_, labels) in pictures.items()]
    (folder / "labels.jsonl").write_text("\n".join(lines))


def write_toy(folder):
    """Write the sets into `folder`, and return the path of a recipe for them."""
    rng, portraits = np.random.default_rng(0), {}
    for n in range(12):
        image = np.full((112, 92), 60, np.uint8)
        eyes = draw_face(image, rng.normal((46, 50), 1), rng.uniform(32, 36), rng.normal(0, 4))
        portraits[f"p{n}"] = image, {"complete": False, "faces": [{"eyes": eyes}]}
    write_set(folder / "orl", portraits)
    write_set(folder / "backgrounds", {f"b{n}": (scene(rng), {}) for n in range(24)})
    recipe = yaml.safe_load((ROOT / "configs" / "face-paper.yaml").read_bytes())
    recipe["levels"] = [["position"], ["position"], ["tilt"], ["scale"]]
    recipe |= {"variants": 40, "path_dependent": 600}
    recipe["f_network"] |= {"faces": 300, "background": 800, "batch": 300, "rounds": 2, "widths": [2, 4]}
    recipe["g_network"] |= {"psi": [0.15, 0.4], "false_alarms": 0.02, "losses": [0.01] * 5, "steps": 200}
    recipe["psi_search"] |= {"grid": 3, "sizes": [2, 16], "blocks": 200}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "recipe.yaml"
