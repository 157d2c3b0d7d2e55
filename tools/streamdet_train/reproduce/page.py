"""A Markdown page whose tables and plots are generated, and whose prose is left alone."""

import io
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import matplotlib
from matplotlib.figure import Figure

from streamdet.destination import check_outputs, write_bytes, writing
from streamdet.errors import StreamdetError
from streamdet_train.bench.timing import table

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """The result, and the processor seconds that it took."""
    start = time.process_time()
    return work(), time.process_time() - start


def new_figure(width: float = 5.5) -> Figure:
    """A figure of the page's usual height."""
    return Figure((width, 3.3), layout="constrained")


class Page:
    """A block lies between the lines `<!-- NAME -->` and `<!-- /NAME -->`. One that is missing is added at the end."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".md":
            raise StreamdetError(f"{path}: the page must be a .md file")
        check_outputs([path], overwrite=True)
        self.path = path
        self._text()

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Set a block to a table."""
        self._set(name, table(header, rows))

    def plot(self, name: str, description: str, figure: Figure) -> None:
        """Set a block to a plot, which is saved as SVG."""
        drawing, folder = io.BytesIO(), self.path.with_suffix("")
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):  # small, and the same each time
            figure.savefig(drawing, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        with writing(folder):
            folder.mkdir(exist_ok=True)
        write_bytes(folder / f"{name}.svg", drawing.getvalue())
        self._set(name, f"![{description}](<{folder.name}/{name}.svg>)")

    def _text(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8-sig") if self.path.exists() else ""
        except UnicodeDecodeError:
            raise StreamdetError(f"{self.path}: not UTF-8 text") from None

    def _set(self, name: str, content: str) -> None:
        start, end, text = f"<!-- {name} -->", f"<!-- /{name} -->", self._text()
        block = f"{start}\n\n{content}\n\n{end}"
        # A start without its end must not swallow the prose up to a later block of the same name.
        text, found = re.subn(f"{start}(?:(?!{start}).)*?{end}", lambda _: block, text, flags=re.DOTALL)
        write_bytes(self.path, (text if found else f"{text}\n{block}\n").encode())
