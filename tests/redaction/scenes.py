"""Made-up events of a 640×360 video at 25 frames a second."""

from streamdet.events import Detection, End, FrameEvent, Start
from streamdet.redaction.judge import Judge


def face(x, y=100, score=0.95, track=1, size=(40, 50), label="face", **details):
    return Detection(track=track, label=label, box=(x, y, *size), score=score, **details)


def events_of(frames, before=None, photos=False, fps=25):
    """`before` maps a frame's number to an event that precedes it."""
    events = [Start(schema=2, source="in.mp4", width=640, height=360, fps=fps, model="face", photos=photos)]
    for number, detections in enumerate(frames):
        events += [before[number]] if before and number in before else []
        events.append(FrameEvent(number, number / fps, detections))
    return [*events, End(frames=len(frames), dropped=0, complete=True)]


def judged(events, thresholds):
    judge = Judge(thresholds)
    for event in events:
        judge.see(event)
    return judge
