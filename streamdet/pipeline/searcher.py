"""The object that each worker holds: every model of the run, and the frames in shared memory."""

import pickle

import numpy as np

from streamdet.engine.model import load_model
from streamdet.engine.pyramid import Pyramid, blocks_in
from streamdet.engine.search import Search
from streamdet.pipeline.follow import Follower
from streamdet.pipeline.jobs import Found, Job, Result, Trail, frames_in
from streamdet.pipeline.leads import NO_LEADS
from streamdet.pipeline.memory import Handle
from streamdet.pipeline.targets import targets_of
from streamdet.settings import Settings
from streamdet.tracks import observe, weak_threshold
from streamdet.tracks.cuts import CutFinder, thumbnail


class Searcher:
    """`trail` is the last that a worker gave before it died, for this one to go on from."""

    def __init__(self, settings: Settings, handle: Handle, trail: bytes | None) -> None:
        targets = targets_of(settings)
        searches = [
            Search(load_model(target.model), min_size=target.min_size, thorough=settings.thorough) for target in targets
        ]
        self.memory, self._work_map = handle.map(), settings.work_map
        self._trail: Trail | None = pickle.loads(trail) if trail else None
        self._followers: dict[str, Follower] = {}
        self._scanners: dict[str, tuple[Search, float]] = {}
        for target, search in zip(targets, searches, strict=True):
            search.compile()
            if target.followed:
                self._followers[target.label] = Follower(search, target.threshold)
            else:
                self._scanners[target.label] = search, weak_threshold(target.threshold)

    def find(self, job: Job) -> Found:
        """Search with the trees, all models on one pyramid. It depends on no other job."""
        lumas = frames_in(self.memory, job.slot, job.shape)
        found = Found([{} for _ in lumas], [None] * len(lumas))
        for number, rows in enumerate(found.rows):
            key = job.key and number == len(lumas) - 1
            if key or self._scanners:
                pyramid, work = Pyramid(lumas[number]), None
                if self._work_map:
                    work = found.work[number] = np.zeros(tuple(map(blocks_in, job.shape[1:])), np.float32)
                for label, (search, weak) in self._scanners.items():
                    rows[label] = search.find(pyramid, weak, work=work)
                for label, follower in self._followers.items() if key else ():
                    rows[label] = follower.find(pyramid, job.changed, work)
        return found

    def finish(self, job: Job, found: Found | None = None) -> Result:
        """Do what is left of a job, or all of it. If any model is followed, jobs must come here in order."""
        rows, work = found or self.find(job)
        lumas = frames_in(self.memory, job.slot, job.shape)
        smalls = [thumbnail(luma) for luma in lumas]
        trail = self._follow(job, lumas, smalls, rows) if self._followers else None
        return Result([observe(*each) for each in zip(lumas, rows, smalls, strict=True)], work, trail)

    def _follow(
        self, job: Job, lumas: np.ndarray, smalls: list[np.ndarray], rows: list[dict[str, np.ndarray]]
    ) -> bytes:
        """Fill in `rows` for the models that are followed. Returns the trail, pickled."""
        if self._trail is None or self._trail.shape != job.shape[1:]:
            self._trail = Trail(job.shape[1:], CutFinder(0.0, live=True), dict.fromkeys(self._followers, NO_LEADS))
        finder, leads = self._trail.cuts, self._trail.leads
        cuts = [finder.push(0.0, small, None)[-1][1] for small in smalls]  # to the search, a flash is two cuts
        whole = {side for number, cut in enumerate(cuts) if cut for side in (max(number - 1, 0), number)}
        if job.key and job.changed is None:
            whole.discard(len(lumas) - 1)
        elif job.key and whole:  # the blocks that count as unchanged were last searched before the cut
            whole.add(len(lumas) - 1)
        for number in whole:
            pyramid = Pyramid(lumas[number])
            rows[number] |= {label: follower.find(pyramid) for label, follower in self._followers.items()}
        for label, follower in self._followers.items():
            found, changed = [each.get(label) for each in rows], None if whole else job.changed
            frames, leads[label] = follower.follow(lumas, cuts, found, changed, leads[label])
            for by_label, own in zip(rows, frames, strict=True):
                by_label[label] = own
        return pickle.dumps(self._trail, pickle.HIGHEST_PROTOCOL)
