"""Finding a model's file and reading its header, without loading the engine."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from streamdet.errors import StreamdetError

H = TypeVar("H")

FORMAT = 2
MOST_BYTES = 256 << 20
"""The most that a model's arrays may unpack to."""

_PACKAGE = Path(__file__).parent
MODELS = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"
"""Inside the package once it is installed, and beside it in a checkout."""


class Stage(msgspec.Struct, frozen=True):
    """One verifier network's place in the search. Scores are log-odds."""

    crop: tuple[int, int]
    object_height: float
    object_width: float = 0.0  # see Note [Verifier outputs]; 0 keeps the picture's proportions
    least_score: float = -1e9  # candidates that score less are dropped
    carry: float = 0.0  # the share of the previous network's score, or the tree's, that is added to this one's
    vouch: float = 0.0  # a further share of it that counts only towards least_score
    sure: float = 1e9  # a candidate that comes with this score skips the stage, as if the network had agreed
    blend: float = 0.0  # the share of the previous box and landmarks that is kept
    recheck: tuple[float, float] = (0.0, 0.0)  # the range of final scores that get Note [Second look]; last stage only


class Header(msgspec.Struct, frozen=True, kw_only=True):
    """Everything in a model but its arrays."""

    format: int = FORMAT
    name: str
    label: str
    landmarks: int  # how many of rows.LANDMARKS it finds
    colour: bool = False  # whether it reads chroma
    min_size: int  # the default
    threshold: float  # the default
    least_height: float  # each pyramid level finds objects from this many pixels tall to twice that
    features: str
    window: tuple[int, int]
    merge: str
    gate_score: float = -1e9  # the threshold of its gate, if it has one
    least_score: float = -1e9  # blocks that score less give no candidate
    slack: float = 0.0  # see Note [Slack]
    support: float = 0.0  # see `merge`
    overlap: float = 0.3  # the IoU above which two results are one object
    oversize_cost: float = 0.0  # log-odds for each picture height by which a box is taller than 0.8 of the picture
    stages: tuple[Stage, ...] = ()
    calibration: tuple[float, float] = (1.0, 0.0)  # slope and offset from the last score to true log-odds
    training: dict[str, Any] = {}  # the recipe, and what was measured as it ran

    @property
    def can_follow(self) -> bool:
        """Whether its verifiers can score an object without the tree."""
        return bool(self.stages) and not self.stages[0].carry


def shipped_models() -> list[str]:
    """The names that `find_model` knows."""
    return sorted(path.stem for path in MODELS.glob("*.npz"))


def find_model(model: str | Path) -> Path:
    """The file of a shipped model's name, or of a path."""
    if isinstance(model, str) and model in shipped_models():
        return MODELS / f"{model}.npz"
    path = Path(model).expanduser()
    if not path.is_file():
        raise StreamdetError(f"model {model}: no such file, and not one of {', '.join(shipped_models())}")
    return path


@contextmanager
def open_model(model: str | Path, kind: type[H]) -> Iterator[tuple[H, Mapping[str, np.ndarray]]]:
    """A model's header and its arrays by name. Whatever is wrong with the file becomes a StreamdetError."""
    path = find_model(model)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise StreamdetError(f"model {path}: it unpacks to more than {MOST_BYTES >> 20} MB")
        with np.load(path, allow_pickle=False) as arrays:
            fields = msgspec.json.decode(arrays["header"].tobytes(), type=dict)
            if fields["format"] == 1:
                arrays = _from_format_1(fields, dict(arrays))
            elif fields["format"] != FORMAT:
                raise StreamdetError(f"model {path}: its format is {fields['format']}; upgrade streamdet to read it")
            yield msgspec.convert(fields, kind), arrays
    except OSError as error:
        raise StreamdetError(f"model {path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise StreamdetError(f"model {path}: damaged, or not a model ({error})") from None


def part_of(arrays: Mapping[str, np.ndarray], part: str) -> dict[str, np.ndarray]:
    """The arrays whose names are `part`, a dot and a name, by that name."""
    return {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{part}.")}


def _from_format_1(fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Bring a header up to date in place, and return the arrays. Such models are grey, and find eyes or nothing."""
    fields.update(format=FORMAT, landmarks=2 * fields.pop("has_eyes"))
    if fields["features"] == "gradients":
        arrays["features.settings"] = np.append(arrays["features.settings"], 0)
    return arrays


_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, RuntimeError, TypeError, ValueError)


def read_header(model: str | Path) -> Header:
    """The header of a model, by name or path."""
    with open_model(model, Header) as (header, _):
        return header
