"""The embedding's recipe. docs/identities.md explains each key."""

from typing import Literal

import msgspec

from streamdet_train.recipe import Count, LayerShape, Share, Size


class FaceSet(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """One labelled folder or zip under --data."""

    name: str
    share: Share = 0  # of the faces drawn for training
    hold_out: Share = 0  # the share of its pictures that is kept out of training
    thresholds: bool = False  # whether those set the thresholds
    pull: Share = 0  # how far a face's target moves from its own embedding to its person's


class EmbeddingRecipe(msgspec.Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """All that training needs beside the data."""

    method: Literal["embedding"]
    seed: int = 1
    teacher: str  # ncnn's .param file under --data, with its .bin beside it
    sets: list[FaceSet]
    min_height: Size  # of the faces used
    blended: Share = 0.6  # of the faces labelled, those that are made from two
    turned: Share = 0  # of the views of frontal faces, those that are turned aside
    side: Count
    layers: list[LayerShape]
    steps: Count
    rate: Size
    batch: Count  # views that the student learns from in a step
    fresh: Count  # faces that the teacher labels in a step
    pool: Count  # labelled faces that are kept to draw from
