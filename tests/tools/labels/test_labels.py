import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from streamdet import StreamdetError
from streamdet_train.labels import read_labels

BOX = (20, 10, 40, 30)
YOLO = "0 0.2 0.25 0.2 0.3\n"


def coco(name="a b.jpg", image=(), **annotation):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": name, "width": 200, "height": 100, **dict(image)}],
            "annotations": [{"image_id": 7, "category_id": 1, "bbox": BOX, **annotation}],
            "categories": [{"id": 0, "name": "unused"}, {"id": 1, "name": "cat"}],
        }
    )


def voc(corners=(20, 10, 60, 40), size=(200, 100), name="a b.jpg", extra=""):
    box = "".join(
        f"<{tag}>{value}</{tag}>" for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    )
    return (
        f"<annotation><filename>{name}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"<object><name> cat </name>{extra}<bndbox>{box}</bndbox></object></annotation>"
    )


def write(folder, files):
    for name, content in {"images/a b.jpg": None, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (200, 100)).save(folder / name)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def pose(visibility, count=5):
    points = [(0.15, 0.2), (0.25, 0.2), (0.2, 0.26), (0.16, 0.32), (0.24, 0.32)][:count]
    return YOLO.strip() + "".join(f" {x} {y} {visibility}" for x, y in points)


PART = "<part><name>ear</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></part>"
SAVED = {
    "coco": {"annotations/instances.json": coco(), "notes.json": "[1]"},
    "coco beside its other tasks": {
        "annotations/instances.json": coco(),
        "annotations/captions.json": json.dumps(json.loads(coco()) | {"annotations": [{"image_id": 7, "caption": ""}]}),
        "annotations/keypoints.json": json.dumps(
            json.loads(coco()) | {"categories": [{"id": 1, "name": "cat", "keypoints": ["nose"]}]}
        ),
    },
    "coco from Windows": {"result.json": coco("C:\\Users\\me\\A B.JPG").encode("utf-8-sig")},
    "coco from PowerShell": {"result.json": coco().encode("utf-16")},
    "coco with a URL": {"result.json": coco("/data/upload/1/a%20b.jpg")},
    "coco with numbers as text": {"result.json": coco(bbox=["20", "10.0", "40", "30"], image_id="7", iscrowd=0)},
    "coco dragged backwards": {"result.json": coco(bbox=[60, 40, -40, -30])},
    "voc": {"Annotations/a b.xml": voc(), "images/unlabelled.jpg": None, "__MACOSX/._a b.xml": b"\0"},
    "voc renamed, without a size": {"images/a b.xml": voc(size=(0, 0), name="old.png")},
    "voc with parts and decimals": {"images/a b.xml": voc(("60.0", "40,0", 20, 10), extra=PART)},
    "yolo": {"labels/a b.txt": YOLO, "data.yaml": "names: {0: cat}", "README.txt": "1 class", "plots/x.png": None},
    "yolo from Notepad": {
        "images/a b.txt": "\ufeff0\t0.2 0.25 0.2 0.3 \r\n\r\n",
        "images/classes.txt": "\ufeffcat\r\n",
    },
    "yolo with commas": {"labels/a b.txt": "0 0,2 0,25 0,2 0,3", "obj.names": "cat"},
    "yolo outline": {"labels/a b.txt": "0 0.1 0.1 0.3 0.2 0.2 0.4", "data.yaml": "names: [cat]"},
    "yolo from PowerShell": {"labels/a b.txt": YOLO.encode("utf-16"), "classes.txt": "cat\r\n".encode("utf-16")},
    "yolo from NumPy": {"labels/a b.txt": "0.000e+00 2.000e-01 2.500e-01 2.000e-01 3.000e-01", "obj.names": "cat"},
    "yolo turned box": {"labels/a b.txt": "0 0.2 0.1 0.3 0.25 0.2 0.4 0.1 0.25", "obj.names": "cat"},
    "yolo pose": {"labels/a b.txt": pose(""), "obj.names": "cat"},
    "yolo pose with visibility": {"labels/a b.txt": pose("2"), "obj.names": "cat"},
    "yolo pose with four points": {"labels/a b.txt": pose("2.0", 4), "obj.names": "cat"},
    "yolo pose, all missing": {"labels/a b.txt": YOLO.strip() + " -1" * 10, "obj.names": "cat"},
    "yolo pose, declared": {"a b.txt": YOLO.strip() + " 0.9 0.9", "data.yaml": "names: [cat]\nkpt_shape: [1, 2]"},
    "yolo twice, with a stray click": {"labels/a b.txt": YOLO * 2 + "0 0.5 0.5 0 0", "classes.txt": "cat"},
}


@pytest.mark.parametrize("files", SAVED.values(), ids=SAVED)
def test_labels_as_tools_save_them(tmp_path, files):
    (picture,), label = read_labels(write(tmp_path, files))
    assert (label, picture.path.name) == ("cat", "a b.jpg")
    assert [thing.box for thing in picture.things] == [pytest.approx(BOX)]


REFUSED = {
    r"x\.json: its image gone\.jpg is missing": {"x.json": coco("gone.jpg")},
    r"gone\.txt: its image is missing": {"labels/gone.txt": YOLO},
    r"x\.json: the box .* lies outside a b\.jpg": {"x.json": coco(bbox=[190, 10, 40, 30])},
    r"a b\.xml: the box .* lies outside": {"a b.xml": voc((20, 200, 60, 240))},
    r"a b\.txt, line 2: the box lies outside": {"a b.txt": YOLO + "0 40 25 40 30"},
    r"a b\.txt, line 2: expected a class and four": {"a b.txt": YOLO + "0 0.1 0.1"},
    r"a b\.xml: .*resized": {"a b.xml": voc(size=(400, 200))},
    r"a b\.xml: .*EXIF": {"a b.xml": voc(size=(100, 200))},
    r"a b\.xml: no element": {"a b.xml": "<annotation>"},
    r"a b\.jpg: not an image": {"images/a b.jpg": "text", "a b.txt": YOLO},
    r"x\.json: .*bbox": {"x.json": coco(bbox=[1, 2])},
    r"a b\.txt, line 1: this could be .*kpt_shape": {"a b.txt": "0 0.4 0.4 0.5 0.4 0.45 0.5"},
    r"a b\.xml: unknown encoding": {"a b.xml": '<?xml version="1.0" encoding="runes"?>' + voc()},
    "save it as UTF-8": {"a b.txt": YOLO, "classes.txt": "人脸".encode("gbk")},
    r"x\.json: .*width": {"x.json": coco(image={"width": 1e999})},
    r"a b\.xml: size/width is 'NaN'": {"a b.xml": voc(size=("NaN", 100))},
    "--label": {"a b.txt": YOLO + "1 0.5 0.5 0.1 0.1"},
    "--format": {"a b.txt": YOLO, "a b.xml": voc()},
    "labelled in both": {"x.json": coco(), "x copy.json": coco()},
    "could be": {"x.json": coco(), "more/a b.jpg": None},
    "no COCO": {},
}


@pytest.mark.parametrize(("message", "files"), REFUSED.items())
def test_bad_labels_name_the_file_and_the_cause(tmp_path, message, files):
    with pytest.raises(StreamdetError, match=message):
        read_labels(write(tmp_path, files))


@pytest.mark.parametrize(("declared", "saved"), [("GBK", "gbk"), ("Shift_JIS", "sjis"), ("GBK", "utf-8-sig")])
def test_voc_is_read_in_the_encoding_that_it_declares(tmp_path, declared, saved):
    text = f'<?xml version="1.0" encoding="{declared}"?>' + voc().replace("cat", "猫")
    assert read_labels(write(tmp_path, {"a b.xml": text.encode(saved)}))[1] == "猫"


@pytest.mark.parametrize("kind", ["keypoints", "keypoints with visibility", "outlines"])
@pytest.mark.parametrize("count", [3, 4, 5, 17])
def test_keypoints_are_told_from_outlines_wherever_they_lie(tmp_path, kind, count):
    random, lines, boxes = np.random.default_rng(count), [], []
    for _ in range(12):
        size = random.uniform(0.1, 0.5, 2)
        centre, turns = random.uniform(size / 2, 1 - size / 2), (np.arange(count) + random.random()) / count * 2 * np.pi
        if kind == "outlines":
            points = centre + size / 2 * np.column_stack([np.cos(turns), np.sin(turns)])
            values, corner, size = points.ravel(), points.min(axis=0), np.ptp(points, axis=0)
        else:
            points = np.column_stack([centre + size * random.uniform(-0.5, 0.5, (count, 2)), np.full(count, 2)])
            values, corner = [*centre, *size, *points[:, : 2 + ("visibility" in kind)].ravel()], centre - size / 2
        lines.append(" ".join(map(str, [0, *values])))
        boxes.append(np.ravel([corner, size]) * (200, 100, 200, 100))
    (picture,), _ = read_labels(write(tmp_path, {"a b.txt": "\n".join(lines)}))
    assert np.allclose([thing.box for thing in picture.things], boxes)


def test_equal_names_in_two_splits_keep_their_own_labels(tmp_path):
    files = {f"images/{part}/1.jpg": None for part in ("train", "val")}
    pictures, _ = read_labels(write(tmp_path, files | {"labels/train/1.txt": YOLO, "labels/val/1.txt": ""}))
    assert {picture.path.parent.name: len(picture.things) for picture in pictures} == {"train": 1, "val": 0}


def test_other_classes_are_background_and_crowds_are_ignored(tmp_path):
    write(tmp_path / "y", {"a b.txt": YOLO + "1 0.5 0.5 0.1 0.1", "classes.txt": "cat\ndog"})
    assert [thing.box for thing in read_labels(tmp_path / "y", label="dog")[0][0].things] == [(90, 45, 20, 10)]
    (crowd,), _ = read_labels(write(tmp_path / "c", {"x.json": coco(iscrowd=1)}) / "x.json")
    assert (crowd.things, crowd.ignore) == ([], [BOX])


def test_boxes_belong_to_the_picture_as_it_is_shown(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (100, 200)).save(write(tmp_path, {"a b.txt": YOLO}) / "images" / "a b.jpg", exif=exif)
    (picture,), _ = read_labels(tmp_path)
    assert (picture.grey().shape, picture.things[0].box) == ((100, 200), pytest.approx(BOX))


def test_our_own_format_names_a_bad_line(tmp_path):
    line = json.dumps({"image": "images/a b.jpg", "objects": [{"box": BOX}]})
    assert read_labels(write(tmp_path, {"labels.jsonl": f"\ufeff{line}\r\n\r\n"}))[0][0].things[0].box == BOX
    as_text = json.dumps({"image": json.loads(line)["image"], "objects": [{"box": [str(side) for side in BOX]}]})
    assert read_labels(write(tmp_path, {"labels.jsonl": as_text}))[0][0].things[0].box == BOX
    with pytest.raises(StreamdetError, match=r"labels\.jsonl, line 2"):
        read_labels(write(tmp_path, {"labels.jsonl": f"{line}\n{line[:20]}"}))


def test_a_set_of_both_faces_and_people_gives_only_the_kind_asked_for(tmp_path):
    face, body = {"box": [20, 10, 10, 12]}, {"box": BOX}
    lines = [{"faces": [face], "people": [body]}, {"people": [body]}]
    write(tmp_path, {"labels.jsonl": "\n".join(json.dumps({"image": "images/a b.jpg"} | line) for line in lines)})
    for label, heights in (("face", [[12], []]), ("person", [[30], [30]])):
        assert [picture.boxes()[:, 3].tolist() for picture in read_labels(tmp_path, label=label)[0]] == heights
    with pytest.raises(StreamdetError, match="both faces and people"):
        read_labels(tmp_path)
