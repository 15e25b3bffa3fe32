"""Streams' URLs: what to connect to, and what may be shown of them."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator
from typing import NamedTuple

SCHEMES = ("http://", "https://", "rtsp://", "rtsps://", "rtmp://", "rtmps://")

_SCHEME = re.compile(r"\s*(?:[a-z][a-z\d+.-]*:?)?//|(?:https?|rtsps?|rtmps?):/", re.IGNORECASE)
# A host and its port. A "#" between them and an "@" can only be in a password.
_HOST = re.compile(r"(\[[\w:.%]+\]|[\w.-]+)(?::\d{0,5})?(?=[/?]|#[^@]*\Z|\Z)")
# Some cameras take their parameters in the path, as in /user=admin_password=1234_channel=1.
_PASSWORD = r"(?:user\w*|pass\w*|pwd|token)="
_SECRET_PART = re.compile(rf"[?#;&]|:.*@|{_PASSWORD}", re.IGNORECASE)
# A scheme, a login or a query. A drive's letter and a wildcard in a file's name are none.
_SIGNS_OF_A_URL = re.compile(
    rf"://|(?!(?<=^\w):[/\\]):.*@|\?(?!\?*\.\w+\Z)|{_PASSWORD}", re.IGNORECASE
)


class _Parts(NamedTuple):
    scheme: str
    login: str
    host: str
    rest: str


def is_url(source: object) -> bool:
    """Whether a source is a stream's address."""
    return isinstance(source, str) and source.lower().startswith(SCHEMES)


def public_url(url: str) -> str:
    """A URL's scheme, host and path. If its host cannot be told from its password, its scheme."""
    try:
        scheme, _, host, rest = _split(url)
    except ValueError:
        return f"{_scheme(url)}..."
    return scheme + host + _SECRET_PART.split(rest)[0]


def escaped_url(url: str) -> str:
    """The URL to connect to, in which no character of the password seems to end it."""
    scheme, login, host, rest = _split(url)
    login = re.sub(r"[#/?@](?!\Z)", lambda found: f"%{ord(found[0]):02X}", login)
    return scheme + login + host + rest


def public_name(name: str) -> str:
    """How to speak of a file that is not there, which may be a mistyped URL with its password."""
    return public_url(name) if _SIGNS_OF_A_URL.search(name) else name


def _scheme(url: str) -> str:
    return found[0] if (found := _SCHEME.match(url)) else ""


def _split(url: str) -> _Parts:
    """An "@" may end the login, or be in a password, a path or a query."""
    readings = list(_readings(url))
    if len(readings) == 1:
        return readings[0]
    for index, parts in enumerate(readings):
        names_another_url = index > 0 and re.search("=|//", parts.login)
        if _is_certainly_a_host(parts.host) and not names_another_url:
            return parts
        if "." in parts.host:  # A server's name, or a user's.
            break
    raise ValueError(
        f"{_scheme(url)}...: cannot tell this URL's host. In a password, write / as %2F and ? as "
        "%3F; after the host, write @ as %40"
    )


def _readings(url: str) -> Iterator[_Parts]:
    """Each way in which a URL divides into a login, a valid host and the rest."""
    scheme = _scheme(url)
    text = url[len(scheme) :]
    for start in (0, *(found.end() for found in re.finditer("@", text))):
        login, host = text[:start], _HOST.match(text, start)
        user = login.partition(":")[0]
        if host and not re.search("[#/?]", user):
            yield _Parts(scheme, login, host[0], text[host.end() :])


def _is_certainly_a_host(host: str) -> bool:
    """Whether it is a name that nobody would have for a user, or in a password."""
    name = re.sub(r":\d*\Z", "", host).strip("[]")
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost"
    return True
