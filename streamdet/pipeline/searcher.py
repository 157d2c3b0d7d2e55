"""The object that each worker holds: every model of the run, and the frames in shared memory."""

import pickle
from functools import partial

import numpy as np

from streamdet.engine.model import load_model
from streamdet.engine.pyramid import Pyramid, blocks_in
from streamdet.engine.search import Search
from streamdet.pipeline.follow import NO_ROWS, apart, follow_job
from streamdet.pipeline.jobs import Found, Job, Result, Trail, frames_in
from streamdet.pipeline.memory import Handle
from streamdet.pipeline.targets import targets_of
from streamdet.settings import Settings
from streamdet.tracks import observe, weak_threshold
from streamdet.tracks.cuts import CutFinder, thumbnail


class Searcher:
    """`trail` is the last that a worker gave before it died, for this one to go on from."""

    def __init__(self, settings: Settings, handle: Handle, trail: bytes | None) -> None:
        targets = targets_of(settings)
        self.memory = handle.map()
        self._searches = {each.label: Search(load_model(each.model), min_size=each.min_size) for each in targets}
        self._weak = {each.label: weak_threshold(each.threshold) for each in targets}
        self._followed = [each.label for each in targets if each.followed]
        self._work_map = settings.work_map
        self._trail: Trail | None = pickle.loads(trail) if trail else None
        for search in self._searches.values():
            search.compile()
        if self._followed:
            apart(NO_ROWS, NO_ROWS)

    def find(self, job: Job) -> Found:
        """Search with the trees, all models on one pyramid. It depends on no other job."""
        found = Found([], [])
        for number, luma in enumerate(frames_in(self.memory, job.slot, job.shape), 1):
            key = job.key and number == job.shape[0]
            labels = [label for label in self._searches if key or label not in self._followed]
            work = np.zeros(tuple(map(blocks_in, luma.shape)), np.float32) if self._work_map and labels else None
            rows, pyramid = {}, Pyramid(luma) if labels else None
            for label in labels:
                assert pyramid
                changed = job.changed if label in self._followed else None
                rows[label] = self._searches[label].find(pyramid, self._weak[label], changed=changed, work=work)
            found.rows.append(rows)
            found.work.append(work)
        return found

    def finish(self, job: Job, found: Found | None = None) -> Result:
        """Do what is left of a job, or all of it. If any model is followed, jobs must come here in order."""
        rows, work = found or self.find(job)
        lumas = frames_in(self.memory, job.slot, job.shape)
        smalls = [thumbnail(luma) for luma in lumas]
        if self._followed:
            self._follow(job, lumas, smalls, rows)
        observations = [observe(*each) for each in zip(lumas, rows, smalls, strict=True)]
        return Result(observations, work, pickle.dumps(self._trail, pickle.HIGHEST_PROTOCOL) if self._trail else None)

    def _follow(self, job: Job, lumas: np.ndarray, smalls: list[np.ndarray], rows: list[dict[str, np.ndarray]]) -> None:
        """Fill in `rows` for the models that are followed."""
        if self._trail is None or self._trail.shape != job.shape[1:]:
            nothing = dict.fromkeys(self._followed, NO_ROWS)
            self._trail = Trail(job.shape[1:], CutFinder(0.0, live=True), nothing, dict(nothing))
        trail = self._trail
        cuts = [trail.cuts.push(0.0, small, None)[-1][1] for small in smalls]  # to the search, a flash is two cuts
        whole = {side: Pyramid(lumas[side]) for n, cut in enumerate(cuts) if cut for side in (max(n - 1, 0), n)}
        if whole and job.key:  # the blocks that count as unchanged were last searched before the cut
            whole[len(lumas) - 1] = Pyramid(lumas[-1])
        if job.key and job.changed is None:
            whole.pop(len(lumas) - 1, None)

        def found(label: str, number: int) -> np.ndarray | None:
            if number in whole:
                return self._searches[label].find(whole[number], self._weak[label])
            return rows[number].get(label)

        for label in self._followed:
            search, weak, last, at_key = self._searches[label], self._weak[label], trail.last, trail.at_key
            frames, at_key[label] = follow_job(
                search, weak, lumas, cuts, partial(found, label), last[label], at_key[label]
            )
            last[label] = frames[-1]
            for by_label, own in zip(rows, frames, strict=True):
                by_label[label] = own
