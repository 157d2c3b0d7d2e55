import numpy as np
from PIL import Image

from scripts.make_sample import picture, portraits
from streamdet import Detector
from streamdet.engine.model import load_model
from streamdet_train.data.corpus import build_corpus
from streamdet_train.data.pictures import Picture, Thing
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.views import Augmentation
from streamdet_train.mining import mine_candidates
from streamdet_train.scoring import overlaps


def test_hits_lie_on_their_own_objects_and_false_alarms_on_none(tmp_path):
    image = picture(3, portraits())
    Image.fromarray(image).save(tmp_path / "a.png")
    things = [Thing(tuple(face.box)) for face in Detector().detect(image)]
    corpus = build_corpus([[Picture(tmp_path / "a.png", things)]], tmp_path)
    sampler = Sampler(corpus, np.ones(1), np.ones(1), 10, Augmentation(turn_share=0.3))
    mined = mine_candidates(load_model("face"), sampler, passes=12, near_miss=0.3, seed=0)
    owners = mined["hit_objects"].tolist()
    assert owners == sorted(owners) and set(owners) == {0, 1}
    fits = overlaps(mined["hit_boxes"], corpus.boxes)[range(len(owners)), owners]
    assert fits.min() >= 0.3 and np.median(fits) > 0.7
    assert overlaps(mined["boxes"], corpus.boxes).max() < 0.3
