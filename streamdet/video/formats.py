"""What each extension of an output means: its container, its codecs and their settings."""

from dataclasses import dataclass
from pathlib import Path

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError

DEFAULT_QUALITY = 70
"""From 1 to 100. The default is x264's CRF 23, and each 15 more about doubles the size."""
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")


@dataclass(frozen=True)
class Format:
    muxer: str
    options: dict[str, str]
    copies: tuple[str, ...]
    """The sound codecs that it takes as they are. Others are encoded anew."""
    video_codec: str = "libx264"
    sound_codec: str = "aac"

    def video_options(self, quality: int) -> dict[str, str]:
        if self.video_codec == "libx264":
            return {"preset": "veryfast", "crf": f"{51 - 0.4 * quality:.1f}"}
        return {"deadline": "realtime", "cpu-used": "7", "row-mt": "1", "crf": str(round(63 - 0.45 * quality))}


# Each is written a second at a time, so that it plays after a crash or a full disk. An MP4 is fragmented while it
# grows, and becomes an ordinary one when it is closed.
_PROMPTLY = {"flush_packets": "1", "max_interleave_delta": "1000000"}
_FRAGMENTS = _PROMPTLY | {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "1000000"}
_CLUSTERS = _PROMPTLY | {"cluster_time_limit": "1000"}

_COMMON = ("aac", "mp3", "ac3", "eac3", "alac")
_PCM = ("pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_s32be", "pcm_f32le", "pcm_u8")
_MP4 = Format("mp4", _FRAGMENTS, (*_COMMON, "opus", "flac"))
FORMATS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Format("mov", _FRAGMENTS, (*_COMMON, *_PCM, "pcm_alaw", "pcm_mulaw")),
    ".mkv": Format("matroska", _CLUSTERS, (*_COMMON, *_PCM, "opus", "flac", "vorbis", "mp2", "dts", "truehd")),
    ".webm": Format("webm", _CLUSTERS, ("opus", "vorbis"), "libvpx-vp9", "libopus"),
}


def check_quality(quality: int) -> None:
    if not 1 <= quality <= 100:
        raise StreamdetError(f"the quality must be from 1 to 100, not {quality}")


def check_video_path(path: AnyPath, *, still: bool = True) -> None:
    """Refuse an extension that cannot be written, or an image's if the source is not `still`."""
    suffix, videos = Path(path).suffix.lower(), ", ".join(FORMATS)
    if suffix in IMAGE_SUFFIXES and not still:
        raise StreamdetError(f"cannot write {path}: the source is a video, so its name must end in one of {videos}")
    if suffix not in FORMATS and suffix not in IMAGE_SUFFIXES:
        images = ", ".join(IMAGE_SUFFIXES)
        raise StreamdetError(f"cannot write {path}: its name must end in one of {videos}, or for an image {images}")
