"""Where in a file decoding can begin."""

import os
from contextlib import closing

from streamdet.source.address import locate
from streamdet.source.demux import Demuxer


def keyframe_times(video: str | os.PathLike[str], origin: float) -> list[float]:
    """In order, without decoding. `origin` is the source's `info.origin`. Only a video file with timestamps has any."""
    address = locate(video)
    if address.kind != "file":
        return []
    with closing(Demuxer(address)) as demuxer:
        demuxer.ignore_sound()
        tick = float(demuxer.video.time_base or 0)
        return sorted(one.pts * tick - origin for one in demuxer.packets() if one.is_keyframe and one.pts is not None)
