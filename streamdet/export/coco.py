"""A COCO data set: an image for each frame searched, and an annotation for each detection."""

import shutil
import tempfile
from typing import Any, TextIO

import msgspec

from streamdet.events import Detection, FrameEvent, Resize
from streamdet.export.runs import Run, photo_name
from streamdet.rows import LANDMARKS


def frame_name(frame: int) -> str:
    return f"frame_{frame:06}.jpg"


def write_coco(run: Run, file: TextIO) -> None:
    """An image's id is its frame's number plus 1, as in MOT. Landmarks are keypoints, and the track is `track_id`."""
    categories: dict[str, dict[str, Any]] = {}
    size, count, comma = {"width": run.start.width, "height": run.start.height}, 0, ""
    file.write(f'{{"info":{_json({"description": run.start.source})},"licenses":[],"images":[')
    with tempfile.TemporaryFile("w+", encoding="utf-8") as annotations:
        for event in run.events:
            if isinstance(event, Resize):
                size = {"width": event.width, "height": event.height}
            elif isinstance(event, FrameEvent):
                name = photo_name(run.start, event.file) if run.start.photos and event.file else frame_name(event.frame)
                image = {"id": event.frame + 1, "file_name": name, "frame_id": event.frame, "time": event.time}
                file.write(f"{comma}\n{_json(image | size)}")
                comma = ","
                for one in event.detections:
                    if one.label not in categories:
                        categories[one.label] = {"id": len(categories) + 1, "name": one.label, "supercategory": ""}
                    count += 1
                    annotation = _annotation(count, event.frame + 1, categories[one.label], one)
                    annotations.write(f"{',' * (count > 1)}\n{_json(annotation)}")
        file.write(f'\n],"categories":{_json(list(categories.values()))},"annotations":[')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
    file.write("\n]}\n")


def _annotation(number: int, image: int, category: dict[str, Any], one: Detection) -> dict[str, Any]:
    annotation = {
        "id": number,
        "image_id": image,
        "category_id": category["id"],
        "bbox": one.box,
        "area": round(one.box[2] * one.box[3], 2),
        "iscrowd": 0,
        "segmentation": (),
        "score": one.score,
        "track_id": one.track,
        # Where CVAT and Datumaro look for them.
        "attributes": {"track_id": one.track} | ({"identity": one.identity} if one.identity else {}),
    }
    if points := one.landmarks or one.eyes:
        known = [value for point in points for value in (*point, 2)]
        annotation["keypoints"] = known + [0] * (3 * len(LANDMARKS) - len(known))
        annotation["num_keypoints"] = len(points)
        category["keypoints"], category["skeleton"] = LANDMARKS, ()
    return annotation


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
