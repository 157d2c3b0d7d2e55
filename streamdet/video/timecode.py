"""SMPTE timecodes."""

import re

_TIMECODE = re.compile(r"(\d\d):([0-5]\d):([0-5]\d)([:;.])(\d{2,3})")


def advance(timecode: str, frames: int, fps: float) -> str | None:
    """The timecode so many frames later, or None if it is not one at this rate."""
    rate = round(fps)
    if not (match := _TIMECODE.fullmatch(timecode)) or int(match[5]) >= rate:
        return None
    drops = match[4] != ":"
    if drops and rate % 30:
        return None
    dropped = rate // 15 * drops  # drop-frame leaves out so many numbers in each minute but every tenth
    minutes = 60 * int(match[1]) + int(match[2])
    count = (60 * minutes + int(match[3])) * rate + int(match[5]) - dropped * (minutes - minutes // 10) + frames
    tens, rest = divmod(count, 600 * rate - 9 * dropped)
    count += dropped * (9 * tens + max(rest - dropped, 0) // (60 * rate - dropped))
    seconds, frame = divmod(count, rate)
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{';' if drops else ':'}{frame:02}"
