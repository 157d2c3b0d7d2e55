"""The largest picture that is accepted."""

from streamdet.errors import StreamdetError

MAX_PIXELS = 8192 * 8192
"""Room for 8K video either way up, and for photographs of up to 67 megapixels."""
MAX_SIDE = 16384


def check_frame_size(width: int, height: int) -> None:
    """Refuse a picture past the limit, before memory is spent on it."""
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise StreamdetError(
            f"the picture is {width}×{height}, past the limit of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE} pixels a side"
        )
