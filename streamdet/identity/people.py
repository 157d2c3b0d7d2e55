"""Deciding which appearances are one person, and what that person is called."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamdet.identity.cluster import cluster
from streamdet.identity.model import Thresholds

# Rates of false matches are those among relatives or within one group of people, several times those among strangers.
_JOIN_RATE, _JOIN_CROWD = 6e-4, 250  # among more clusters than this, the rate falls in proportion
_NAME_RATE, _NAME_CROWD = 1e-4, 100  # likewise, among known people
_REGAIN = 0.5
_NAME_MARGIN = 0.05  # in similarity, by which a name must beat the next


class Appearance(NamedTuple):
    """One face track. It has no embedding if it was too small."""

    events: Path
    source: str
    track: int
    screen_time: float
    together: Collection[int]
    embedding: np.ndarray | None


@dataclass
class Person:
    """The appearances that share an identity."""

    identity: str
    appearances: list[Appearance]

    @property
    def screen_time(self) -> float:
        return sum(one.screen_time for one in self.appearances)


def find_people(
    appearances: Sequence[Appearance], thresholds: Thresholds, known: Mapping[str, np.ndarray]
) -> list[Person]:
    """Everyone, by falling screen time. Whoever is not `known` gets a number."""
    seen = [one for one in appearances if one.embedding is not None]
    index = {(one.events, one.source, one.track): number for number, one in enumerate(seen)}
    rivals = [[index[key] for t in one.together if (key := (one.events, one.source, t)) in index] for one in seen]
    vectors = np.array([one.embedding for one in seen], np.float32)
    apart = ((number, other) for number, others in enumerate(rivals) for other in others if other < number)
    labels = cluster(
        vectors,
        apart,
        lambda size: thresholds.at(_JOIN_RATE * min(_JOIN_CROWD / size, 1)),
        _REGAIN,
        leeway=thresholds.per_decade,
    )
    members = defaultdict(list)
    for number, label in enumerate(labels.tolist()):
        members[label].append(number)

    groups = list(members.values())
    names = _names(groups, vectors, rivals, thresholds, known) if known and groups else {}
    named, people = defaultdict[str, list[Appearance]](list), []
    for place, numbers in enumerate(groups):
        if place in names:
            named[names[place]] += [seen[number] for number in numbers]
        else:
            people.append(Person("", [seen[number] for number in numbers]))
    people += [Person(*pair) for pair in named.items()]
    people += [Person("", [one]) for one in appearances if one.embedding is None]
    people.sort(key=lambda person: -person.screen_time)
    numbered = (name for number in count(1) if (name := f"person-{number}") not in known)
    for person in people:
        person.identity = person.identity or next(numbered)
    return people


def _names(
    groups: list[list[int]],
    vectors: np.ndarray,
    rivals: list[list[int]],
    thresholds: Thresholds,
    known: Mapping[str, np.ndarray],
) -> dict[int, str]:
    """The names of those groups that match one known person plainly. Of two on screen together, the better has it."""
    names, gallery = list(known), np.array(list(known.values()))
    threshold = thresholds.at(_NAME_RATE * min(_NAME_CROWD / len(names), 1))
    claims = []
    for place, numbers in enumerate(groups):
        scores = gallery @ vectors[numbers].mean(0)
        if scores.max() >= threshold and (scores > scores.max() - _NAME_MARGIN).sum() == 1:
            claims.append((float(scores.max()), place, names[scores.argmax()]))
    given: dict[int, str] = {}
    barred = defaultdict[str, set[int]](set)
    for _, place, name in sorted(claims, reverse=True):
        if barred[name].isdisjoint(groups[place]):
            given[place] = name
            barred[name].update(other for number in groups[place] for other in rivals[number])
    return given
