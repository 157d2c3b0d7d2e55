import numpy as np
import pytest

from streamdet.source import open_source, tone
from streamdet.source.pixels import BT709, to_rgb
from streamdet.video import VideoWriter
from tests.source.media import make_video


def shown(transfer, red, green, blue):
    """The RGB that we show for a BT.2020 signal."""
    luma = 0.2627 * red + 0.678 * green + 0.0593 * blue
    codes = 64 + 876 * luma, 512 + 896 * (blue - luma) / 1.8814, 512 + 896 * (red - luma) / 1.4746
    planes = (np.full((side, side), round(code), np.uint16) for code, side in zip(codes, (16, 8, 8), strict=True))
    return to_rgb(tone.tone_map(*planes, transfer), BT709)[8, 8].astype(int)


@pytest.mark.parametrize(("transfer", "grey", "white"), [(tone.PQ, 0.38, 0.58), (tone.HLG, 0.38, 0.75)])
def test_the_reference_levels_look_as_they_do_in_ordinary_video(transfer, grey, white):
    assert shown(transfer, 0, 0, 0).max() <= 1
    assert shown(transfer, grey, grey, grey) == pytest.approx([108] * 3, abs=6)  # 26 nits
    assert 215 < shown(transfer, white, white, white).min() < 240  # 203 nits, with room above it
    assert shown(transfer, 1, 1, 1).min() > 245


@pytest.mark.parametrize("transfer", [tone.PQ, tone.HLG])
def test_colours_keep_their_hue(transfer):
    for channel in range(3):
        rgb = shown(transfer, *(0.5 if each == channel else 0.35 for each in range(3)))
        assert rgb[channel] > np.delete(rgb, channel).max() + 30


def test_the_output_is_tagged_as_ordinary_video(tmp_path):
    def as_a_phone_records(container, stream):
        encoder = stream.codec_context
        encoder.color_trc, encoder.color_primaries, encoder.colorspace = tone.HLG, 9, 9

    path = make_video(tmp_path / "in.mkv", 2, codec="ffv1", pixels="yuv420p10le", prepare=as_a_phone_records)
    with open_source(path) as source, VideoWriter(tmp_path / "out.mp4", source) as writer:
        writer.write(next(iter(source)))
    with open_source(tmp_path / "out.mp4") as source:
        picture = next(iter(source)).picture
    assert (picture.color_trc, picture.color_primaries, picture.colorspace) == (BT709, BT709, BT709)


@pytest.mark.parametrize("transfer", [tone.PQ, tone.HLG])
def test_the_quick_colour_is_near_the_true_one(transfer):
    random = np.random.default_rng(0)
    y, u, v = (random.integers(*span, (40, 40), np.uint16) for span in ((200, 700), (470, 550), (470, 550)))
    y = y.repeat(2, 0).repeat(2, 1)
    errors = np.array(tone.quick_colour(y, u, v, transfer, 10), int) - tone.tone_map(y, u, v, transfer)[1:]
    assert np.abs(errors).mean() < 1.2
