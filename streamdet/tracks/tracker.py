"""The life of tracks, from a first detection to `exit`."""

from collections.abc import Mapping, Sequence
from math import inf

from streamdet.events import Cut, Event, EventDict, LineOutline, ZoneOutline, to_dict
from streamdet.tracks.association import assign
from streamdet.tracks.bodies import FACE, PERSON, misfit
from streamdet.tracks.cuts import CutFinder
from streamdet.tracks.ids import CAUTIOUS_HOLD, Ids
from streamdet.tracks.observation import Measurement, Observation
from streamdet.tracks.reporter import Reporter
from streamdet.tracks.settings import MAX_RATE, MAX_STEP, Line, TrackSettings, Zone
from streamdet.tracks.smoothing import Smoother
from streamdet.tracks.timeline import HeldFrame, Timeline
from streamdet.tracks.track import RECENT, Track
from streamdet.tracks.zones import Layout

_LIMITS = (5.0, 8.0, 5.0, 8.0)  # the most that a detection may cost a current, waiting, lost and tentative track
_REJOIN = 9.0  # the most that a newcomer may cost a lost track, once the newcomer is confirmed
_LOOK_BACK, _LOOK_BACK_FRAMES = 2.0, 64  # how much of a track's past is reported once it is confirmed
# A newcomer beside a lost track may be that track behind a hand, so it is given time to come to look like it. In a
# file that costs nothing, as long as its first frame is still held. Live, it goes unreported meanwhile.
_PATIENCE, _LIVE_PATIENCE = 0.8, 0.4
_SLIVER = 3.0  # how many times smaller than the lost track it may be, as it comes out from behind something
_WAITING = 0.5  # seconds that such a newcomer may itself go unseen
_DOUBTFUL_CARRY = 0.3  # seconds that weak detections carry a track that has never been clear

_Step = tuple[int, float, Observation | None, list[Event]]


class Tracker:
    """Turns observations of frames, in order, into the events of frames, tracks, cuts, zones and lines.

    `thresholds` gives, for each label, the score that can start a track; weaker detections only carry one. Events may
    come out about two seconds of video late, so that a track is reported from its first frame and without short gaps.
    If `live`, a frame's event comes out of the call that took it in. If `separate` (stills, or frames that are
    `too_far_apart`), nothing is followed and each detection over the threshold is a track.
    """

    def __init__(
        self,
        settings: TrackSettings,
        thresholds: Mapping[str, float],
        *,
        zones: Sequence[Zone] = (),
        lines: Sequence[Line] = (),
        live: bool = False,
        separate: bool = False,
    ) -> None:
        self._settings, self._thresholds, self._zones, self._lines = settings, dict(thresholds), zones, lines
        self._live, self._separate = live, separate
        self._cuts: CutFinder[_Step] = CutFinder(settings.flash, live=live)
        self._timeline, self._reporter = Timeline(0.0 if live else settings.fill), Reporter(settings.lost, thresholds)
        self._max_held = MAX_RATE * max(settings.fill, CAUTIOUS_HOLD if settings.cautious else MAX_STEP)
        self._tracks: dict[str, list[Track]] = {label: [] for label in thresholds}
        self._ids = Ids(self._timeline, settings.cautious)
        self._notes: list[Event] = []
        self._layout: Layout | None = None
        self._size = 0, 0
        self._time = self._observed_time = inf  # of the last frame, and of the last that was observed
        self._shot_frames = 0

    def step(self, index: int, time: float, observation: Observation | None) -> list[Event]:
        """Take in the next frame, and return the events that are now settled.

        A frame with no observation counts neither for nor against any track, and its boxes are interpolated.
        """
        step, self._notes = (index, time, observation, self._notes), []
        if self._separate:
            self._take(step, cut=False)
            self._end_shot()
            return self._release(inf)
        for passed, cut in self._cuts.push(time, observation and observation.thumbnail, step):
            self._take(passed, cut)
        return self._release(inf if self._live else self._unsettled())

    def flush(self) -> list[Event]:
        """End every track and return all that is held. More frames may follow, as after a reconnect; ids go on."""
        for passed, cut in self._cuts.finish():
            self._take(passed, cut)
        self._end_shot()
        notes, self._notes, self._time = self._notes, [], inf
        return self._release(inf) + notes

    def update(self, index: int, time: float, observation: Observation | None) -> list[EventDict]:
        """`step`, with the events as dicts."""
        return [to_dict(event) for event in self.step(index, time, observation)]

    def finish(self) -> list[EventDict]:
        """`flush`, with the events as dicts."""
        return [to_dict(event) for event in self.flush()]

    def insert(self, event: Event) -> None:
        """Have another event, such as `resize`, come out just before those of the next frame."""
        self._notes.append(event)

    def outlines(self, size: tuple[int, int]) -> tuple[list[ZoneOutline], list[LineOutline]]:
        """The zones and lines for a `start` event, given the first frame's size, or 0×0 if that is not known."""
        layout = Layout(self._zones, self._lines, size)
        return layout.zones, layout.lines

    def _release(self, before: float) -> list[Event]:
        return self._reporter.events(self._timeline.release(before, self._max_held))

    def _take(self, step: _Step, cut: bool) -> None:
        index, time, observation, notes = step
        if cut:
            self._timeline.add(Cut(index, round(time, 6)))
            self._end_shot()
        sparse = time - self._time > MAX_STEP
        if sparse:
            self._confirm_last_frame()
        if observation:
            if observation.size != self._size:
                self._resize(observation.size)
            for label in self._tracks:
                self._expire(label, index, time)
        self._timeline.add(*notes)
        frame = self._timeline.open_frame(index, time, self._size, bool(observation))
        self._time = time
        if observation:
            self._observed_time = time
            self._shot_frames += 1
            for label in self._tracks:
                self._follow(label, frame, observation.detections.get(label, []), sparse or self._separate)

    def _follow(self, label: str, frame: HeldFrame, detections: list[Measurement], alone: bool) -> None:
        """Update a label's tracks. If the frame is `alone`, it has no neighbours to bear it out."""
        tracks, time = self._tracks[label], frame.time
        if self._layout:
            detections = [each for each in detections if not self._layout.ignores(each[0], frame.size)]
        seen, left = self._associate(label, time, detections)
        if len(seen) < len(tracks):
            for track in tracks:
                if track.motion.time < time and not track.confirmed:
                    track.evidence.add_miss()
        born = [Track(label, self._thresholds[label], time, detection) for detection in left]
        tracks += born
        newcomers = []
        for track in seen + born:
            track.pending.append((frame, track.smoother.smooth(time, track.detection[0], track.motion)))
            if track.appearance and self._is_carried(track, time):
                self._report(track)
            elif not track.appearance and self._is_confirmed(track, time, alone):
                track.confirmed = True
                newcomers.append(track)
        if newcomers:
            self._introduce(label, time, newcomers, alone)

    def _associate(
        self, label: str, time: float, detections: list[Measurement]
    ) -> tuple[list[Track], list[Measurement]]:
        """Offer the detections to each group of tracks in turn. Returns the tracks seen, and the detections left."""
        groups: list[list[Track]] = [[], [], [], []]
        current, waiting, lost, tentative = groups
        for track in self._tracks[label]:
            if track.appearance:
                (lost if track.missed > RECENT else current).append(track)
            else:
                (waiting if track.confirmed else tentative).append(track)
        seen = []
        for group, limit in zip(groups, _LIMITS, strict=True):
            if group and detections:
                carry = inf if group is tentative else self._settings.carry
                pairs = assign(time, group, detections, self._thresholds[label], limit, carry)
                for i, j in pairs:
                    group[i].update(time, detections[j])
                    seen.append(group[i])
                taken = {j for _, j in pairs}
                detections = [detection for j, detection in enumerate(detections) if j not in taken]
        return seen, detections

    def _is_carried(self, track: Track, time: float) -> bool:
        """Whether a reported track's latest detection is reported too. If not, it waits for better evidence."""
        return track.evidence.clear or not self._settings.confirm or time - track.supported_time <= _DOUBTFUL_CARRY

    def _is_confirmed(self, track: Track, time: float, alone: bool) -> bool:
        if not track.strong_count or track.strong_time != time:
            return False
        if track.confirmed or not self._settings.confirm:
            return True
        if alone:
            return track.evidence.total >= 0
        return track.strong_count > 1 and time - track.born >= self._settings.confirm and track.evidence.sure

    def _introduce(self, label: str, time: float, newcomers: list[Track], alone: bool) -> None:
        """Report confirmed tracks, under the ids of lost ones that they resemble, or else under new ones."""
        tracks = self._tracks[label]
        lost = [track for track in tracks if track.appearance and track.motion.time < time]
        for i, j in assign(time, lost, [track.detection for track in newcomers], 0.0, _REJOIN, inf):
            old, new = lost[i], newcomers[j]
            old.gallery.extend(new.gallery)
            new.appearance, new.gallery, new.missed = old.appearance, old.gallery, old.missed
            new.evidence.clear |= old.evidence.clear
            if new.motion.is_part_of(old.motion):  # the edge of what hides it does not move as it does
                new.motion = old.motion
                new.motion.correct(time, new.detection[0], strong=True)
            tracks.remove(old)
        # A track that only weak detections carry may have slid onto what hid its object, and will soon be lost.
        unsure = [track for track in tracks if track.appearance and track.strong_time < time]
        for track in newcomers:
            first, last = track.pending[0][0], track.pending[-1][0]
            if self._live:
                patient = self._settings.confirm and time - first.time < _LIVE_PATIENCE
            else:
                patient = time - first.time < _PATIENCE and last.index - first.index < 0.8 * _LOOK_BACK_FRAMES
            if alone or track.appearance or not patient or not any(track.touches(old, _SLIVER) for old in unsure):
                self._report(track)
                if label == FACE:
                    self._vouch_for_body(track)

    def _vouch_for_body(self, face: Track) -> None:
        """Report a tentative person around a face at once, so that the face's `enter` can name it."""
        recent = [track for track in self._tracks.get(PERSON, ()) if self._time - track.motion.time <= RECENT]
        fits = [(misfit(face.detection[0], track.detection[0]), number) for number, track in enumerate(recent)]
        if fits and min(fits)[0] < inf and (body := recent[min(fits)[1]]).strong_count and not body.appearance:
            body.confirmed, body.supported_time = True, self._time
            self._report(body)

    def _report(self, track: Track) -> None:
        self._ids.report(track, self._tracks[track.label])

    def _confirm_last_frame(self) -> None:
        """No neighbouring frame can confirm the last one's detections, so take them as those of a still."""
        for tracks in self._tracks.values():
            for track in tracks:
                if not track.appearance and self._is_confirmed(track, self._observed_time, alone=True):
                    track.confirmed = True
                    self._report(track)

    def _expire(self, label: str, index: int, time: float) -> None:
        """End the tracks that have been unseen for too long, and forget pending rows that are too old to report."""
        kept, lost, oldest = [], self._settings.lost, index - _LOOK_BACK_FRAMES
        for track in self._tracks[label]:
            track.missed = max(self._observed_time - track.motion.time, 0.0)
            unseen = time - track.motion.time if track.missed else 0.0  # a long step between frames loses nothing
            if track.appearance:
                patience = lost
                if track.pending and time - track.appearance.last.time > lost:  # still seen, but no longer believed
                    self._ids.close(track)
                    track.confirmed = False
            elif track.confirmed:
                patience = _WAITING
            else:  # a false alarm that flickers must not shed the evidence against it
                patience = min(max(track.motion.time - track.born, RECENT), max(lost, RECENT))
            if unseen <= patience:
                kept.append(track)
                pending = track.pending
                while pending and (pending[0][0].time < time - _LOOK_BACK or pending[0][0].index < oldest):
                    pending.popleft()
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
        if track.confirmed and not track.appearance:  # it was waiting to be rejoined
            self._report(track)
        self._ids.close(track)

    def _resize(self, size: tuple[int, int]) -> None:
        if (self._zones or self._lines) and not self._layout:
            self._layout = Layout(self._zones, self._lines, size)
            self._reporter.watch(self._layout)
        for tracks in self._tracks.values():
            for track in tracks:
                track.motion.rescale(size[0] / self._size[0], size[1] / self._size[1])
                track.smoother = Smoother()
        self._size = size

    def _unsettled(self) -> float:
        """The time of the first frame that may still gain a detection."""
        time, fill = self._observed_time, self._settings.fill
        first = min(time, self._ids.unsettled(time))
        for tracks in self._tracks.values():
            for track in tracks:
                if pending := track.pending:
                    first = min(first, pending[0][0].time)
                if track.appearance and time - track.appearance.last.time < fill:
                    first = min(first, track.appearance.last.time)
        return first
