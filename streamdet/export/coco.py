"""A COCO data set: an image for each frame searched, and an annotation for each detection."""

import shutil
import tempfile
from collections.abc import Iterable
from typing import Any, TextIO

import msgspec

from streamdet.events import Event


def write_coco(events: Iterable[Event], file: TextIO) -> None:
    """An image's id is its frame's number plus 1, as in MOT. Eyes are keypoints, and the track is `track_id`."""
    categories: dict[str, dict[str, Any]] = {}
    size, count, comma = {}, 0, ""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as annotations:
        for event in events:
            if event["type"] == "start":
                file.write(f'{{"info":{_json({"description": event["source"]})},"licenses":[],"images":[')
            if event["type"] in ("start", "resize"):
                size = {"width": event["width"], "height": event["height"]}
            elif event["type"] == "frame":
                frame = event["frame"]
                image = {
                    "id": frame + 1,
                    "file_name": f"frame_{frame:06}.jpg",
                    "frame_id": frame,
                    "time": event["time"],
                }
                file.write(f"{comma}\n{_json(image | size)}")
                comma = ","
                for one in event["detections"]:
                    if one["label"] not in categories:
                        categories[one["label"]] = {
                            "id": len(categories) + 1,
                            "name": one["label"],
                            "supercategory": "",
                        }
                    count += 1
                    annotation = _annotation(count, frame + 1, categories[one["label"]], one)
                    annotations.write(f"{',' * (count > 1)}\n{_json(annotation)}")
        file.write(f'\n],"categories":{_json(list(categories.values()))},"annotations":[')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
    file.write("\n]}\n")


def _annotation(number: int, image: int, category: dict[str, Any], detection: Event) -> dict[str, Any]:
    box = detection["box"]
    annotation = {
        "id": number,
        "image_id": image,
        "category_id": category["id"],
        "bbox": box,
        "area": round(box[2] * box[3], 2),
        "iscrowd": 0,
        "segmentation": (),
        "score": detection["score"],
        "track_id": detection["track"],
        "attributes": {"track_id": detection["track"]},  # where CVAT and Datumaro look for it
    }
    if eyes := detection.get("eyes"):
        annotation["keypoints"], annotation["num_keypoints"] = (*eyes[0], 2, *eyes[1], 2), 2
        category["keypoints"], category["skeleton"] = ("right_eye", "left_eye"), ()  # COCO names the person's own sides
    return annotation


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
