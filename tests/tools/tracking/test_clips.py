from streamdet_train.bench.clips import ours, total


def test_recall_and_false_reports_on_the_clips_are_near_the_published_figures(shared):
    tallies = {clip.stem: ours(clip) for clip in sorted((shared / "clips").glob("*.mp4"))}
    scores = total(tallies.values())
    assert scores.faces == 6471
    assert scores.recall >= 99
    assert scores.false_reports <= 2.7
    del tallies["whitehouse_cuts_360p"]  # its dark audience is not labelled
    assert total(tallies.values()).false_reports <= 0.5
