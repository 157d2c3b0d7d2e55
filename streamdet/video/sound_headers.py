"""What a packet of broadcast sound says of itself. Where recordings were joined, its stream may say otherwise."""

from typing import NamedTuple

import av
from av.audio.stream import AudioStream

ADTS_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350, 0, 0, 0)
ADTS_CHANNELS = (0, 1, 2, 3, 4, 5, 6, 8)

_AC3_RATES, _MPEG_RATES = (48000, 44100, 32000, 0), (44100, 48000, 32000, 0)
_MPEG_HALVINGS = (2, 0, 1, 0)  # of the rate, by version


class Form(NamedTuple):
    """`channels` is 0 for codecs in which it may change from packet to packet."""

    codec: str
    rate: int
    channels: int = 0

    def suits(self, track: AudioStream) -> bool:
        """Whether the track's decoder would read it. E-AC-3 may be built around a core of AC-3."""
        context = track.codec_context
        codec = context.codec.canonical_name
        is_read = self.codec == codec or (self.codec, codec) == ("ac3", "eac3")
        return is_read and self.rate == context.sample_rate and self.channels in (0, context.channels)


def form_of(packet: av.Packet, track: AudioStream) -> Form | None:
    """None if the track's packets have no headers, or this one's is damaged."""
    codec = track.codec_context.codec.canonical_name
    if codec not in ("ac3", "eac3", "mp2", "mp3", "aac") or (codec == "aac" and track.codec_context.extradata):
        return None
    head = bytes(memoryview(packet)[:6]).ljust(6, b"\0")
    word = int.from_bytes(head[:4])
    if word >> 16 == 0x0B77:
        code = head[4] >> 6
        rate = _AC3_RATES[code] or _AC3_RATES[head[4] >> 4 & 3] // 2
        return Form("eac3" if head[5] >> 3 > 10 else "ac3", rate)
    if word >> 16 & 0xFFF6 == 0xFFF0:
        return Form("aac", ADTS_RATES[word >> 10 & 15], ADTS_CHANNELS[word >> 6 & 7])
    if word >> 21 == 0x7FF and (layer := word >> 17 & 3) in (1, 2):
        return Form("mp3" if layer == 1 else "mp2", _MPEG_RATES[word >> 10 & 3] >> _MPEG_HALVINGS[word >> 19 & 3])
    return None
