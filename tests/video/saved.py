"""Event files for a `make_video` video, written without a detector."""

import json


def save_events(path, source, tracks, *, frames=100, cuts=(), extra=(), **start):
    """`tracks` maps an id to (label, its frames). Track n's box is at x = 10 n; it is surest in its middle frame."""
    head = {"type": "start", "schema": 2, "source": str(source), "width": 96, "height": 64, "fps": 25.0}
    events = [head | {"model": "face"} | start]
    for frame in range(frames) if isinstance(frames, int) else frames:
        place = {"frame": frame, "time": frame / 25}
        detections = [
            {"track": track, "label": label, "box": [10 * track, 36, 20, 20], "score": score(frame, shown)}
            for track, (label, shown) in tracks.items()
            if frame in shown
        ]
        events += [{"type": "cut"} | place] * (frame in cuts) + [{"type": "frame", "detections": detections} | place]
    events += [{"type": "end", "frames": len(events), "dropped": 0, "complete": True}, *extra]
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def score(frame, shown):
    return 0.9 if frame == shown[len(shown) // 2] else 0.6
