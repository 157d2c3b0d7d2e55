"""The sets of photos with identities, and which of their people serve for what. No person serves twice."""

from pathlib import Path
from typing import Literal

from streamdet.errors import StreamdetError

Use = Literal["training", "thresholds", "videos"]
UNNAMED = "unnamed"
_CFP = {"training": range(1, 351), "thresholds": range(351, 426), "videos": range(426, 501)}


def cfp(folder: Path, use: Use) -> dict[str, list[Path]]:
    """Each person's ten frontal photos and then four profiles. `folder` is CFP's Data/Images."""
    people = {
        f"cfp-{person.name}": sorted(person.glob("*/*.jpg"))
        for person in sorted(path.parent for path in folder.rglob("frontal"))
        if int(person.name) in _CFP[use]
    }
    return _found(people, folder)


def families(folder: Path, use: Literal["training", "thresholds"]) -> dict[str, list[Path]]:
    """Each person's photos in Families in the Wild. Every tenth family is held out, and the unnamed are one entry."""
    people = {
        f"{person.parent.name}-{person.name}": sorted(person.glob("*.jpg"))
        for person in sorted(folder.glob("train/F*/MID*"))
        if person.parent.name.endswith("0") == (use == "thresholds")
    }
    unnamed = {UNNAMED: sorted(folder.glob("test/*.jpg"))} if use == "training" else {}
    return _found(people, folder) | unnamed


def _found(people: dict[str, list[Path]], folder: Path) -> dict[str, list[Path]]:
    if not people:
        raise StreamdetError(f"{folder}: it does not hold the set's photos")
    return people
