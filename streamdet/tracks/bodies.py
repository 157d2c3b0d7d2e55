"""Which person a face belongs to."""

from collections.abc import Sequence
from math import inf

from streamdet.events import Detection

FACE, PERSON = "face", "person"

_LOYALTY = 1.0  # a face stays with its person unless another fits this much better


def misfit(face: Sequence[float], person: Sequence[float]) -> float:
    """How far a face's box is from where a person's box has its head, in face sizes. Infinite if it is not inside."""
    x, y = face[0] + face[2] / 2 - person[0], face[1] + face[3] / 2 - person[1]
    if not (0 <= x <= person[2] and -face[3] / 2 <= y <= person[3]) or face[3] > 1.2 * person[3]:
        return inf
    below_head = abs(y - 0.7 * face[3]) / face[3]
    off_centre = abs(x / person[2] - 0.5)
    too_small = max(person[3] / face[3] / 12 - 1, 0.0)  # nobody is twelve faces tall
    return below_head + 2 * off_centre + 2 * too_small


def link_faces(detections: list[Detection]) -> None:
    """Set `person` on a frame's faces, one face to a person. Each comes with the person that it last had."""
    faces = [one for one in detections if one.label == FACE]
    pairs = sorted(
        (misfit(face.box, person.box) - _LOYALTY * (face.person == person.track), number, person.track)
        for number, face in enumerate(faces)
        for person in detections
        if person.label == PERSON
    )
    taken = set()
    for face in faces:
        face.person = None
    for cost, number, person in pairs:
        if cost < inf and faces[number].person is None and person not in taken:
            faces[number].person = person
            taken.add(person)
