"""The sinks that a run's settings name, checked before anything is opened."""

import logging
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from streamdet.destination import AnyPath, check_outputs
from streamdet.errors import StreamdetError
from streamdet.pipeline.opening import may_be_live
from streamdet.settings import Settings
from streamdet.sinks import EventFile, Sink
from streamdet.sinks.archive import Archive, FileNames, LiveNames, Names, beside, make_folder
from streamdet.source import Source, public_name, source_files
from streamdet.source.address import ARRAYS

if TYPE_CHECKING:
    from streamdet.sinks.preview import Preview

log = logging.getLogger(__name__)


class Outputs(ExitStack):
    """Makes sinks, and holds what those of several sources share. A run's only source has the name ""."""

    def __init__(self, settings: Settings, config: AnyPath | None) -> None:
        super().__init__()
        self._settings, self._sources = settings, settings.sources or {"": settings}
        self._inputs: list[AnyPath | None] = [config]
        self.streams: set[str] = set()
        """The names of the sources that may turn out to be live."""
        for name, own in self._sources.items():
            self._inputs += [model for model in own.model if Path(model).suffix]
            if own.work_map and not (own.output or own.preview):
                raise StreamdetError("the work map is drawn on the picture, so it needs --output or --preview")
            with suppress(StreamdetError):  # opening it will say what is wrong
                self._inputs += source_files(own.source) if own.source else []
                self.streams |= {name} if own.source and may_be_live(own.source) else set()
        self._stems = _stems(self._sources)
        self._videos = self._video_paths()
        check_outputs([*self._videos.values(), settings.events], inputs=self._inputs, overwrite=True)
        recorded = [path for name, path in self._videos.items() if name not in self.streams]
        check_outputs([*recorded, None if self.streams else settings.events], overwrite=settings.overwrite)
        folders = [own.output for name, own in self._sources.items() if name not in self._videos]
        folders += [folder for own in self._sources.values() for folder in (own.snapshots, own.clips)]
        if (settings.keep_days or settings.keep_gb) and not any(folders):
            raise StreamdetError("keep_days and keep_gb need a folder to keep: --snapshots, --clips or -o FOLDER")
        self._archive = Archive(filter(None, folders), settings.keep_days, settings.keep_gb)
        self._preview: Preview | None = None

    def begin(self) -> None:
        """Start removing old files, and serving the preview."""
        self.enter_context(self._archive)
        if (settings := self._settings).preview:
            from streamdet.sinks.preview import Preview

            names = list(settings.sources) or [public_name(settings.source or ARRAYS)]
            preview = Preview(names, host=settings.preview_host, port=settings.preview_port, key=settings.preview_key)
            self._preview = self.enter_context(preview)
            log.warning("Preview: %s", f"{preview.origin}/<your key>/" if settings.preview_key else preview.url)

    def shared_sinks(self, *, live: bool, stop: threading.Event | None) -> list[Sink]:
        """Those that get the events of every source, after the others have added to them. They close with this."""
        if not (settings := self._settings).events:
            return []
        path = self._unused(Path(settings.events), live)
        return [self.enter_context(EventFile(path, brief=settings.appearances, stop=stop))]

    def own_sinks(self, name: str, source: Source) -> Iterator[Sink]:
        """Those of one source, which the caller closes."""
        own = self._sources[name]
        if own.output:
            yield self._video(name, own.output, source)
        if own.snapshots:
            from streamdet.sinks import snapshots

            yield snapshots.Snapshots(self._names(name, own.snapshots, snapshots.PATTERN, source))
        if own.clips:
            from streamdet.sinks import clips

            if source.info.still or source.info.photos:
                raise StreamdetError(f"there can be no clips of {source.info.name}, which is not a video")
            names = self._names(name, own.clips, clips.PATTERN, source)
            yield clips.Clips(names, source, before=own.clip_before, after=own.clip_after, mute=own.mute)
        if self._preview:
            yield self.panel(name)

    def panel(self, name: str) -> Sink:
        """A source's place in the preview."""
        assert self._preview
        return self._preview.panels[list(self._sources).index(name)]

    def _video(self, name: str, output: str, source: Source) -> Sink:
        from streamdet.sinks.recording import Images, Recording
        from streamdet.sinks.video import VideoSink
        from streamdet.video import DEFAULT_QUALITY, FolderWriter, VideoWriter

        own, path, info = self._sources[name], self._videos.get(name), source.info
        quality = own.quality or DEFAULT_QUALITY
        if not path and info.live:
            names = LiveNames(output, self._stems[name], self._archive)
            return Recording(names, partial(VideoWriter, source=source, quality=quality, mute=own.mute))
        if not path and (info.still or info.photos) and source.files:
            folder = Path(output, self._stems[name]) if name and info.photos else Path(output)
            return Images(FolderWriter(folder, source, quality=quality, overwrite=own.overwrite))
        if not path:
            make_folder(output)
            path = Path(output, f"{self._stems[name]}.mp4")
        return VideoSink(self._unused(path, info.live), source, quality=quality, mute=own.mute)

    def _video_paths(self) -> dict[str, Path]:
        """Of the outputs that are not folders. Sources that share one each add their name to it."""
        if not (outputs := {name: own.output for name, own in self._sources.items() if own.output}):
            return {}
        from streamdet.video import is_folder

        paths = {name: Path(output) for name, output in outputs.items() if not is_folder(output)}
        users = Counter(paths.values())
        return {
            name: path.with_stem(f"{path.stem}-{self._stems[name]}") if users[path] > 1 else path
            for name, path in paths.items()
        }

    def _names(self, name: str, folder: str, pattern: str, source: Source) -> Names:
        if source.info.live:
            return LiveNames(folder, self._stems[name], self._archive)
        return FileNames(folder, self._stems[name], pattern, inputs=self._inputs, overwrite=self._settings.overwrite)

    def _unused(self, path: Path, live: bool) -> Path:
        """What is live cannot be had again, so an earlier run's file neither stops this one nor is replaced."""
        if live and path.is_file() and not self._settings.overwrite:
            earlier, path = path, beside(path)
            log.warning("%s exists, so this run writes %s.", earlier, path)
        check_outputs([path], inputs=self._inputs, overwrite=self._settings.overwrite)
        return path


def _stems(sources: dict[str, Settings]) -> dict[str, str]:
    """What each source's files are named after: its name, or else its address. No two are alike."""
    stems: dict[str, str] = {}
    for name, own in sources.items():
        address = public_name(own.source or ARRAYS)
        if name and address not in (name, name.rpartition("#")[0]):
            stem = "-".join(name.split())
        elif "://" in address:
            place = address.partition("://")[2].partition("?")[0].rpartition("@")[2]
            stem = Path(place).stem if Path(place.partition("/")[2]).suffix else re.sub(r":\d+|/\*+", "", place)
        else:
            stem = Path(address).stem
        stem = re.sub(r'[<>:"/\\|?*]', "_", stem[:60].encode()[:160].decode(errors="ignore").strip("./- ")) or "input"
        taken = {each.casefold() for each in stems.values()}
        alike = (f"{stem}-{number}" if number > 1 else stem for number in range(1, len(sources) + 1))
        stems[name] = next(each for each in alike if each.casefold() not in taken)
    return stems
