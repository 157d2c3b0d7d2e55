"""The secrets in URLs: hiding them, and telling a password that was typed as it is from the host."""

import re
from urllib.parse import quote

from streamdet.errors import StreamdetError

_LOGIN = re.compile(r"^((?:[a-z][a-z0-9+]*:?/+)?+[^:/]*:)(.+)@", re.IGNORECASE | re.DOTALL)
_TOKEN_AS_USER = re.compile(r"^(https?://)[^:/]+@", re.IGNORECASE)
_SECRET_PARAMETER = re.compile(
    r"((?:pass|pw|psw|secret|token|key|sig|auth|credential|jwt|streamid)[a-z_-]{0,20}=)[^&]*", re.IGNORECASE
)
_STREAM_KEY = re.compile(r"^(rtmp[a-z]*:?/+[^/]+/(?:[^/?]+/(?=.)|(?=[^/?]{16,}(?:\?|$)))).*", re.IGNORECASE | re.DOTALL)
"""All after the application's name, or a lone name that is long enough to be a key."""
_HOST = re.compile(r"(\[[^]]*]|[\w.-]+)(?::\d+)?(?=[/?]|$)")
_CERTAIN_HOST = re.compile(r"\[.*|\d+(\.\d+){3}|localhost")
_FILE_NAME = re.compile(r".*\.(mp4|m4v|mov|mkv|webm|avi|ts|flv|m3u8|jpe?g|png|webp|gif)", re.IGNORECASE)


def hide_passwords(text: str) -> str:
    """The text with `***` for the passwords and tokens of any URLs in it."""
    return re.sub(r"(?i)\b[a-z][a-z0-9+]{1,15}://\S+", lambda url: hidden(url[0]), text)


def hidden(url: str) -> str:
    url = _TOKEN_AS_USER.sub(r"\1***@", _LOGIN.sub(r"\1***@", url))
    return _SECRET_PARAMETER.sub(r"\1***", _STREAM_KEY.sub(r"\1***", url))


def has_password(url: str) -> bool:
    return bool(_LOGIN.match(url) or _SECRET_PARAMETER.search(url))


def with_quoted_password(url: str) -> str:
    """The URL, with percent codes in a password whose / ? or # would make a part of it pass for the host."""
    scheme, _, rest = url.partition("://")
    authority = re.split(r"[/?#]", rest)[0]
    login = _LOGIN.match(url)
    if not login or "@" not in rest[len(authority) :] or "://" in login[2]:
        return url
    quoted = f"{login[1]}{quote(login[2], safe='')}@{url[login.end() :]}"
    first = _HOST.match(rest, authority.rfind("@") + 1)
    last = _HOST.match(url, login.end())
    if not first or first.end() < len(authority):
        return quoted
    if not last or _CERTAIN_HOST.fullmatch(first[1]) or _FILE_NAME.fullmatch(last[1]):
        return url
    if _CERTAIN_HOST.fullmatch(last[1]) or last[0] != last[1]:
        return quoted
    if scheme.startswith("http") and (login[2].endswith("/") or re.search(r"/.*[?&]\w+=[^&]*$", login[2])):
        return url  # as in /@name, or ?user=name@example.org
    if "." not in first[1]:
        return quoted
    raise StreamdetError(
        f"cannot tell where the password ends in {hidden(url)}: write @ / ? and # in it as %40 %2F %3F and %23, "
        "and an @ after the host as %40"
    )
