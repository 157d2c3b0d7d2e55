"""The life of tracks, from a first sighting to `exit`."""

from collections import deque
from collections.abc import Mapping, Sequence
from math import inf

import msgspec
import numpy as np

from streamdet.events import Event
from streamdet.tracks.cuts import MOST_HELD, CutFinder
from streamdet.tracks.doubt import LONGEST_DOUBT, Doubt
from streamdet.tracks.motion import Steady
from streamdet.tracks.observation import Observation, Sighting
from streamdet.tracks.outbox import Outbox
from streamdet.tracks.settings import LONGEST_STEP, TrackSettings, Zone
from streamdet.tracks.track import RECENT, Track, assign
from streamdet.tracks.zones import Zones

_LIMITS = (5.0, 8.0, 3.5, 8.0)  # the most that a sighting may cost a current, waiting, lost and tentative track
_REJOIN = 9.0  # the most that a newcomer may cost a lost track, once the newcomer is confirmed
_LOOK_BACK = 1.0  # seconds of a tentative track's past that are reported once it is confirmed
# A newcomer beside a lost track may be that track behind a hand, so it is given time to come to look like it. In a
# file that costs nothing, as long as its first frame is still held. Live, it goes unreported for these seconds.
_LIVE_PATIENCE = 0.4
_WAITING = 0.5  # seconds that such a newcomer may itself go unseen

_Step = tuple[int, float, Observation, list[Event]]


class Tracker:
    """Turns observations of frames, in order, into `enter`, `frame`, `cut` and `exit` events.

    `thresholds` gives, for each label, the score that can start a track; weaker detections only carry one. Events may
    come out about a second of video late, so that a track is reported from its first frame and without short gaps.
    If `live`, a frame's event comes out of the call that took it in. If `separate` (a still, or frames that are
    `too_far_apart`), nothing is followed and each detection over the threshold is a track.
    """

    def __init__(
        self,
        settings: TrackSettings,
        thresholds: Mapping[str, float],
        *,
        zones: Sequence[Zone] = (),
        live: bool = False,
        separate: bool = False,
    ) -> None:
        self._settings, self._thresholds, self._zones = settings, dict(thresholds), zones
        self._live, self._separate = live, separate
        self._cuts: CutFinder[_Step] = CutFinder(settings.flash, live=live)
        self._outbox = Outbox(0.0 if live else settings.fill, settings.cautious)
        self._tracks: dict[str, list[Track]] = {label: [] for label in thresholds}
        self._notes: list[Event] = []
        self._size: tuple[int, int] | None = None
        self._time = inf  # of the last frame
        self._thumbnail = np.empty(0, np.uint8)
        self._shot_frames = 0

    def update(self, index: int, time: float, observation: Observation) -> list[Event]:
        """Take in the next frame, and return the events that are now settled."""
        step, self._notes = (index, time, observation, self._notes), []
        if self._separate:
            self._step(step, cut=False)
            self._end_shot()
            return self._outbox.release(inf)
        for passed, cut in self._cuts.push(time, observation.thumbnail, step):
            self._step(passed, cut)
        return self._outbox.release(inf if self._live else self._unsettled())

    def step(self, index: int, time: float, observation: Observation) -> list[Event]:
        """`update`, typed."""
        return [msgspec.convert(event, Event) for event in self.update(index, time, observation)]

    def flush(self) -> list[Event]:
        """`finish`, typed."""
        return [msgspec.convert(event, Event) for event in self.finish()]

    def insert(self, event: Event) -> None:
        """Have another event, such as `resize`, come out just before those of the next frame."""
        self._notes.append(msgspec.to_builtins(event))

    def finish(self) -> list[Event]:
        """End every track and return all that is held. More frames may follow, as after a reconnect; ids go on."""
        for passed, cut in self._cuts.finish():
            self._step(passed, cut)
        self._end_shot()
        notes, self._notes, self._time = self._notes, [], inf
        return self._outbox.release(inf) + notes

    def _step(self, step: _Step, cut: bool) -> None:
        index, time, observation, notes = step
        if cut:
            self._outbox.add({"type": "cut", "frame": index, "time": round(time, 6)})
            self._end_shot()
        sparse = time - self._time > LONGEST_STEP
        if sparse:
            self._confirm_last_frame()
        if observation.size != self._size:
            self._resize(observation.size)
        for label in self._tracks:
            self._expire(label, time)
        self._outbox.add(*notes)
        frame = self._outbox.open_frame(index, time)
        self._time, self._thumbnail = time, observation.thumbnail
        self._shot_frames += 1
        zones = self._outbox.zones
        for label in self._tracks:
            sightings = observation.sightings.get(label, [])
            if zones:
                sightings = [sighting for sighting in sightings if zones.admits(sighting[0])]
            if sightings:
                self._follow(
                    label, frame, time, sightings, at_once=sparse or self._separate or not self._settings.confirm
                )

    def _follow(self, label: str, frame: Event, time: float, sightings: list[Sighting], at_once: bool) -> None:
        """Offer the sightings to each group of tracks in turn. Those that are left begin tentative tracks."""
        threshold, tracks, carry = self._thresholds[label], self._tracks[label], self._settings.carry
        current, waiting, lost, tentative = groups = [list[Track]() for _ in _LIMITS]
        for track in tracks:
            if track.appearance:
                (lost if track.missed > RECENT else current).append(track)
            else:
                (waiting if track.strong_count > 1 else tentative).append(track)
        seen = []
        for group, limit in zip(groups, _LIMITS, strict=True):
            pairs = assign(time, group, sightings, threshold, limit, inf if group is tentative else carry)
            for i, j in pairs:
                group[i].see(time, sightings[j], sightings[j][0][4] >= threshold)
                seen.append(group[i])
            if pairs:
                taken = {j for _, j in pairs}
                sightings = [sighting for j, sighting in enumerate(sightings) if j not in taken]
        born = [Track(label, time, sighting, sighting[0][4] >= threshold) for sighting in sightings]
        tracks += born
        ripe = []
        for track in seen + born:
            track.pending.append((frame, track.steady.smooth(time, track.sighting[0], track.motion)))
            if track.appearance:
                self._report(track)
            elif self._is_ripe(track, time, at_once):
                ripe.append(track)
            else:
                while track.pending[0][0]["time"] < frame["time"] - _LOOK_BACK or len(track.pending) > MOST_HELD:
                    track.pending.popleft()
        if ripe:
            self._confirm(label, time, ripe, at_once)

    def _is_ripe(self, track: Track, time: float, at_once: bool) -> bool:
        if not track.strong_count or track.strong_time != time:
            return False
        return at_once or (track.strong_count > 1 and time - track.born >= self._settings.confirm)

    def _confirm(self, label: str, time: float, ripe: list[Track], at_once: bool) -> None:
        """Report tentative tracks, under the ids of lost ones that they resemble, or else under new ones."""
        tracks = self._tracks[label]
        lost = [track for track in tracks if track.appearance and track.motion.time < time]
        for i, j in assign(time, lost, [track.sighting for track in ripe], 0.0, _REJOIN, inf):
            ripe[j].appearance = lost[i].appearance
            lost[i].looks.extend(ripe[j].looks)
            ripe[j].looks = lost[i].looks
            ripe[j].missed = lost[i].missed
            tracks.remove(lost[i])
        # A track that only weak detections carry may have slid onto what hid its object, and will soon be lost.
        unsure = [track for track in tracks if track.appearance and track.strong_time < time]
        for track in ripe:
            first = track.pending[0][0]
            waited, frames = time - first["time"], track.pending[-1][0]["frame"] - first["frame"]
            patient = waited < _LIVE_PATIENCE if self._live else waited < 0.8 * _LOOK_BACK and frames < 0.8 * MOST_HELD
            if at_once or track.appearance or not patient or not any(map(track.touches, unsure)):
                self._report(track)

    def _report(self, track: Track) -> None:
        if not self._settings.cautious:
            self._outbox.report(track)
            return
        time, look, appearance, follows = self._time, track.sighting[1], track.appearance, None
        if appearance and appearance.doubt:
            others = (other for other in self._tracks[track.label] if other.strong_count > 2)
            appearance.doubt.judge(
                time, look, self._thumbnail, lambda: track.missed > 0 or any(map(track.touches, others))
            )
            if time - appearance.doubt.since < LONGEST_DOUBT or track.strong_time < time:
                self._outbox.report(track, doubted=appearance.doubt.since <= time)
                return
            self._outbox.close(track)
            track.appearance, follows = None, appearance.id
            track.pending = deque([track.pending[-1]])
        self._outbox.report(track, follows=follows)
        if track.appearance:
            track.appearance.doubt = Doubt(time, look, self._thumbnail)

    def _confirm_last_frame(self) -> None:
        """No neighbouring frame can confirm the last one's detections, so take them as those of a still."""
        for tracks in self._tracks.values():
            for track in tracks:
                if not track.appearance and track.strong_count and track.strong_time == self._time:
                    self._report(track)

    def _expire(self, label: str, time: float) -> None:
        kept = []
        for track in self._tracks[label]:
            track.missed = self._time - track.motion.time
            unseen = time - track.motion.time if track.missed else 0.0  # a long step between frames loses nothing
            if unseen <= (self._settings.lost if track.appearance else _WAITING if track.strong_count > 1 else RECENT):
                kept.append(track)
            else:
                self._end(track)
        self._tracks[label] = kept

    def _end_shot(self) -> None:
        if self._shot_frames == 1:
            self._confirm_last_frame()
        self._shot_frames = 0
        for tracks in self._tracks.values():
            for track in tracks:
                self._end(track)
            tracks.clear()

    def _end(self, track: Track) -> None:
        if track.pending and self._is_ripe(track, track.strong_time, False):  # it was waiting to be rejoined
            self._report(track)
        self._outbox.close(track)

    def _resize(self, size: tuple[int, int]) -> None:
        if self._zones:
            self._outbox.zones = self._outbox.zones or Zones(self._zones, size)
            self._outbox.zones.size = size
        if self._size:
            across, down = size[0] / self._size[0], size[1] / self._size[1]
            for tracks in self._tracks.values():
                for track in tracks:
                    track.motion.rescale(across, down)
                    track.steady = Steady()
            self._outbox.break_gaps()
        self._size = size

    def _unsettled(self) -> float:
        """The time of the first frame that may still gain a detection."""
        first, fill = inf, self._settings.fill
        for tracks in self._tracks.values():
            for track in tracks:
                if track.pending:
                    first = min(first, track.pending[0][0]["time"])
                elif track.appearance and 0 < self._time - track.motion.time < fill:
                    first = min(first, track.appearance.last["time"])
        return first
