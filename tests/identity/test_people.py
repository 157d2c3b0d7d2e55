from pathlib import Path

import numpy as np

from streamdet.identity.model import Thresholds
from streamdet.identity.people import Appearance, find_people

A, B, C = np.eye(3, dtype=np.float32)


def identities(tracks, **known):
    appearances = [Appearance(Path(), "", key, *track) for key, track in enumerate(tracks)]
    people = find_people(appearances, Thresholds(0.5, 0.05), known)
    return [name for _, name in sorted((one.track, p.identity) for p in people for one in p.appearances)]


def test_numbers_go_by_screen_time_and_pass_over_names():
    tracks = [(2, [], A), (3, [], B), (2, [], A), (1, [], None)]
    assert identities(tracks) == ["person-1", "person-2", "person-1", "person-3"]
    assert identities(tracks, **{"person-1": C}) == ["person-2", "person-3", "person-2", "person-4"]
    assert identities([]) == [] and identities(tracks[3:], ann=A) == ["person-1"]


def test_of_two_on_screen_together_only_the_better_has_the_name():
    assert identities([(1, [1], 0.8 * A), (1, [0], A)], ann=A)[::-1] == ["ann", "person-1"]


def test_a_face_that_is_like_two_known_people_has_neither_name():
    assert identities([(1, [], (A + B) * 0.7)], ann=A, bea=B) == ["person-1"]


def test_a_name_joins_looks_that_would_stay_apart():
    assert identities([(1, [], A), (1, [], B)], ann=(A + B) * 0.7) == ["ann", "ann"]
