"""Writing tracks into the timeline under their ids, and replacing an id that has passed to someone else."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from streamdet.tracks.bodies import FACE
from streamdet.tracks.change import ChangeFinder
from streamdet.tracks.doubt import MAX_DOUBT, Doubt
from streamdet.tracks.timeline import Appearance, Timeline
from streamdet.tracks.track import Track

CAUTIOUS_HOLD = 4.0
"""Seconds for which a cautious tracker holds frames, to mark a slow change of person from its beginning."""
_HOLD = 1.5  # the most that any other holds them, while a change may prove to last


@dataclass(slots=True)
class _Watch:
    change: ChangeFinder | None
    doubt: Doubt | None


class Ids:
    """If `cautious`, it also marks the detections whose id is in doubt."""

    def __init__(self, timeline: Timeline, cautious: bool) -> None:
        self._timeline, self._cautious = timeline, cautious
        self._watches: dict[Appearance, _Watch] = {}

    def report(self, track: Track, neighbours: Sequence[Track]) -> None:
        """Write a track's pending rows into those of their frames that are still held."""
        if not track.pending:
            return
        first = track.appearance.last.time + 1e-6 if track.appearance else inf
        while track.pending:
            frame, row = track.pending.popleft()
            if not frame.released and (not track.appearance or frame.index > track.appearance.last.index):
                if not track.appearance:
                    track.appearance = Appearance(track.label, frame, row)
                    self._watch(track.appearance, track)
                self._timeline.write(track.appearance, frame, row)
        if track.appearance:
            self._judge(track, track.appearance, first, neighbours)

    def close(self, track: Track) -> None:
        """End a track's id, if it has one."""
        if track.appearance:
            change = self._watches.pop(track.appearance).change
            if self._cautious and change and change.since < inf:  # there will be no telling whether it lasts
                self._timeline.mark_doubt(track.appearance, change.began())
            self._timeline.add(track.appearance)
            track.appearance = None

    def unsettled(self, time: float) -> float:
        """The time from which frames may yet be marked, or given another id."""
        if self._cautious:
            return time - CAUTIOUS_HOLD
        since = min([watch.change.since for watch in self._watches.values() if watch.change], default=inf)
        return max(since, time - _HOLD)

    def _watch(self, appearance: Appearance, track: Track) -> None:
        change = ChangeFinder(self._cautious) if self._cautious or track.label == FACE else None
        doubt = Doubt(track.motion.time, track.detection) if self._cautious else None
        self._watches[appearance] = _Watch(change, doubt)

    def _judge(self, track: Track, appearance: Appearance, first: float, neighbours: Sequence[Track]) -> None:
        """Look at the latest detection, which stands for all that have been written from `first` on."""
        watch, time = self._watches[appearance], track.motion.time
        change, doubt, strong = watch.change, watch.doubt, track.strong_time == time
        if doubt:
            rivals = (other.gallery for other in neighbours if other.strong_count > 2 and track.touches(other))
            doubt.judge(time, track.detection, track.missed > 0, rivals)
            if doubt.since < inf and doubt.glimpsed:  # the id goes with what is seen now
                self._timeline.mark_doubt(appearance, -inf, time)
                watch.doubt = doubt = Doubt(time, track.detection)
            elif doubt.since < inf:
                self._timeline.mark_doubt(appearance, first)
        if strong and change and change.has_changed(time, track.detection):
            if (until := change.drop_glimpse()) is None:
                self._split(track, appearance, change.since)
            elif doubt:
                self._timeline.mark_doubt(appearance, -inf, until)
        elif strong and doubt and time - doubt.since >= MAX_DOUBT:
            self._split(track, appearance, time)

    def _split(self, track: Track, old: Appearance, time: float) -> None:
        """Give a track a new id from `time` on, or from the first frame that is still held."""
        self.close(track)
        track.appearance = Appearance(old.label, old.last, old.row, follows=old)
        for entry in self._timeline.entries(old, time):
            entry.appearance = track.appearance
        self._watch(track.appearance, track)
        track.gallery.clear()
        track.gallery.append(track.detection[1])
