"""Exports that go back to the video: the best crop of each track, and the frames that a COCO file names."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from streamdet.destination import AnyPath, check_outputs, write_bytes, writing
from streamdet.errors import StreamdetError
from streamdet.events import FrameEvent, find_video
from streamdet.export.coco import frame_name
from streamdet.export.files import text_file
from streamdet.export.runs import Run, Runs, plain_name
from streamdet.export.tables import BOX_COLUMNS, POINT_COLUMNS, as_text, coordinates, table
from streamdet.export.tracks import Summary, TrackSummary, View
from streamdet.identity.align import align
from streamdet.source import Frame, source_files
from streamdet.video.crops import crop_jpeg, encode_image
from streamdet.video.replay import frames_at, open_video, wrong_video
from streamdet.video.views import sharpness

log = logging.getLogger(__name__)

LIST = "crops.csv"
_MAX_VIEWS = 32  # of a track, whose sharpness is compared
_MIN_MERIT = 0.6  # as a share of the track's best; no sharpness makes up for less
_QUALITY = 95


@dataclass(frozen=True)
class Pictures:
    """Writes into `folder`, or for several runs into a folder for each inside it."""

    runs: Runs
    folder: Path
    video: AnyPath | None
    overwrite: bool

    def write_crops(self, aligned: bool) -> None:
        """Each track's best view as a JPEG, and a list of where each came from."""
        self._prepare(self.folder, [self.folder / LIST], self.video)
        with text_file(self.folder / LIST) as file:
            columns = ("crop", "source", "file", "shot", "track", "label", "identity", "frame", "time", *BOX_COLUMNS)
            write = table(file, *columns, "score", *POINT_COLUMNS, "sharpness")
            for run in self.runs:
                for path, track, view, sharp in self._crops(run, aligned):
                    one, name = view.detection, path.relative_to(self.folder).as_posix()
                    origin = *map(as_text, (name, run.start.source, track.file)), track.shot, one.track
                    place = as_text(one.label), as_text(track.identity), view.frame, view.time, *one.box
                    write((*origin, *place, one.score, *coordinates(one), round(sharp, 4)))

    def write_frames(self) -> None:
        """Each frame that has an event, as the search saw it."""
        for run in self.runs:
            if run.start.photos:
                raise StreamdetError(f"{run.path} is of photos, which its COCO file names as they are")
            video, folder = self.video or find_video(run.start, run.path), self._folder(run)
            paths = {each.frame: folder / frame_name(each.frame) for each in run.events if isinstance(each, FrameEvent)}
            with open_video(
                run.start, video, start=run.start.start, end=run.start.end, every=run.start.every
            ) as source:
                self._prepare(folder, list(paths.values()), video)
                for frame in source.frames():
                    if frame.index in paths:
                        write_bytes(paths.pop(frame.index), encode_image(frame.rgb(), ".jpg", _QUALITY))
                    if not paths:
                        break
                if paths:
                    raise wrong_video(source, f"it has no frame {min(paths)}")

    def _crops(self, run: Run, aligned: bool) -> Iterator[tuple[Path, TrackSummary, View, float]]:
        video, folder = self.video or find_video(run.start, run.path), self._folder(run)
        tracks = Summary(run.start, run.events, max_views=_MAX_VIEWS).tracks
        wanted = {key: views for key, track in tracks.items() if (views := _candidates(track, aligned))}
        if lacking := len(tracks) - len(wanted):
            log.warning("%s: %d of the %d tracks have no landmarks to align by.", run.path, lacking, len(tracks))
        paths = {key: folder / f"{plain_name(tracks[key].label)}-{key:04}.jpg" for key in wanted}
        views_at = defaultdict(list)
        for view in (view for views in wanted.values() for view in views):
            views_at[view.time].append(view)
        best: dict[int, tuple[float, View, float, bytes]] = {}
        with open_video(run.start, video, at=list(views_at) or [0.0]) as source:
            self._prepare(folder, list(paths.values()), video)
            for time, frame in frames_at(source, views_at):
                luma = frame.luma()
                for view in views_at[time]:
                    key, sharp = view.detection.track, sharpness(luma, view.detection.box)
                    worth = view.merit * (sharp + 0.01)  # among flat pictures, merit still decides
                    if key not in best or worth > best[key][0]:
                        best[key] = worth, view, sharp, _jpeg(frame, view, aligned)
                    if view is wanted[key][-1]:
                        _, chosen, sharp, jpeg = best.pop(key)
                        write_bytes(path := paths.pop(key), jpeg)
                        yield path, tracks[key], chosen, sharp
        if paths:
            raise StreamdetError(f"{source.info.name} ends before {len(paths)} of the {len(tracks)} tracks")

    def _folder(self, run: Run) -> Path:
        return self.folder / run.name if self.runs.several else self.folder

    def _prepare(self, folder: Path, paths: list[Path], video: AnyPath | None) -> None:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        inputs = [*self.runs.paths, *(source_files(video) if video else ())]
        check_outputs(paths, inputs=inputs, overwrite=self.overwrite)


def _candidates(track: TrackSummary, aligned: bool) -> list[View]:
    """The views that are worth decoding, in order of time."""
    views = [view for view in track.views.values() if not aligned or view.detection.landmarks or view.detection.eyes]
    least = _MIN_MERIT * max((view.merit for view in views), default=0)
    return [view for view in views if view.merit >= least]


def _jpeg(frame: Frame, view: View, aligned: bool) -> bytes:
    one = view.detection
    if aligned:
        return encode_image(align(frame.rgb(), one.landmarks or one.eyes or ()), ".jpg", _QUALITY)
    return crop_jpeg(frame, one.box)
