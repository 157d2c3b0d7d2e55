from streamdet_train.bench.clips import ours, total


def test_recall_and_false_reports_on_the_clips_are_near_the_published_figures(shared):
    scores = total(ours(clip) for clip in sorted((shared / "clips").glob("*.mp4")))
    assert scores.faces == 6471
    assert scores.recall >= 98.5
    assert scores.false_reports <= 2.2  # most are real faces that the labels lack
