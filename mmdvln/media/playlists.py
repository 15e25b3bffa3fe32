"""Fetching an HLS playlist, and all that it names, from servers whose certificates are checked.

FFmpeg checks the first address that it is given, and passes that option on to none of the segments,
keys and playlists that it opens later. So it asks us for each of them.
"""

from __future__ import annotations

import base64
import re
import ssl
import string
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from io import BytesIO
from urllib import request
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urljoin, urlsplit

import av

from mmdvln.media.addresses import public_url

_SIGNATURE = b"#EXTM3U"
_ADDRESS = re.compile(r'^[^#\s][^\r\n]*|(?<=URI=")[^"]+', re.MULTILINE)
_ENCRYPTED = re.compile(r"^crypto[+:]")
_MAX_PLAYLIST_BYTES, _MAX_ENCRYPTED_BYTES = 32 << 20, 256 << 20


class Fetcher:
    """PyAV's ``io_open``. FFmpeg would pass over a failure, so it is kept here and gives no bytes.

    Attributes:
        fault: What could not be fetched, and why.
        stopped: Whether it was more than a missing file, so that nothing else is fetched.
    """

    def __init__(self, playlist: str, timeout: float) -> None:
        self.fault: str | None = None
        self.stopped = False
        self._timeout = timeout
        self._passwords = request.HTTPPasswordMgrWithPriorAuth()
        self._opener = request.OpenerDirector()
        self._opener.addheaders = [("User-Agent", "mmdvln")]
        self._secure = playlist.lower().startswith("https:")
        for handler in (
            request.ProxyHandler(),
            request.HTTPSHandler(context=ssl.create_default_context()),
            *([] if self._secure else [request.HTTPHandler()]),
            request.UnknownHandler(),
            request.HTTPRedirectHandler(),
            request.HTTPCookieProcessor(),
            request.HTTPDigestAuthHandler(self._passwords),
            request.HTTPBasicAuthHandler(self._passwords),
            request.HTTPDefaultErrorHandler(),
            request.HTTPErrorProcessor(),
        ):
            self._opener.add_handler(handler)

    def __call__(self, url: str, flags: int, options: Mapping[str, str]) -> _Download:
        address = _ENCRYPTED.sub("", url)
        if not self.stopped:
            with self.noting_failure(address):
                response = self._get(address, options)
                start = response.read(len(_SIGNATURE))
                if address != url:
                    content = _decrypted(_rest(response, start, _MAX_ENCRYPTED_BYTES), options)
                elif start == _SIGNATURE:
                    content = _absolute(_rest(response, start, _MAX_PLAYLIST_BYTES), response.url)
                else:
                    return _Download(self, address, start, response)
                return _Download(self, address, content)
        return _Download(self, address, b"")

    @contextmanager
    def noting_failure(self, url: str) -> Iterator[None]:
        try:
            yield
        except HTTPError as error:
            error.close()
            if not urlsplit(url).path.endswith(".m3u8"):  # FFmpeg can take another variant.
                self.fault = f"{public_url(url)}: the server answered {error.code}"
        except (OSError, HTTPException, ValueError, av.FFmpegError) as error:
            self.fault, self.stopped = f"{public_url(url)}: {_cause(error)}", True

    def _get(self, url: str, options: Mapping[str, str]) -> HTTPResponse:
        parts = urlsplit(url)
        if parts.scheme not in (("https",) if self._secure else ("http", "https")):
            raise _RefusedError("it is on no server whose certificate can be checked")
        host = parts.netloc.rpartition("@")[2]
        if parts.username is not None:
            login = unquote(parts.username), unquote(parts.password or "")
            self._passwords.add_password(None, f"{parts.scheme}://{host}/", *login)
        first, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        headers = {"Range": f"bytes={first}-{end - 1}"} if end else {}
        address = quote(parts._replace(netloc=host).geturl(), string.punctuation)
        response = self._opener.open(request.Request(address, None, headers), None, self._timeout)
        if end and response.status != 206 and (first or response.length != end):
            response.close()
            raise _RefusedError("the server does not give a part of a file")
        return response


class _RefusedError(ValueError):
    """Its text is ours, and so holds no secret."""


class _Download:
    """Bytes that are here already, and then the rest of a response, which is read as it comes."""

    def __init__(
        self, fetcher: Fetcher, url: str, start: bytes, response: HTTPResponse | None = None
    ) -> None:
        self._fetcher, self._url = fetcher, url
        self._start, self._response = BytesIO(start), response

    def read(self, size: int) -> bytes:
        piece = self._start.read(size)
        if self._response and not piece and not self._fetcher.stopped:
            with self._fetcher.noting_failure(self._url):
                piece = self._response.read1(size)
                if not piece and self._response.length:
                    raise _RefusedError("the connection closed")
        return piece

    def close(self) -> None:
        if self._response:
            self._response.close()


def _rest(response: HTTPResponse, start: bytes, limit: int) -> bytes:
    with response:
        content = start + response.read(limit)
        if len(content) > limit:
            raise _RefusedError(f"it is over the limit of {limit >> 20} MB")
        if response.length:
            raise _RefusedError("the connection closed")
    return content


def _absolute(playlist: bytes, base: str) -> bytes:
    """A playlist with whole addresses, since FFmpeg cannot know where we were redirected to."""
    text = playlist.decode(errors="replace")
    return _ADDRESS.sub(lambda found: urljoin(base, found[0].strip()), text).encode()


def _decrypted(segment: bytes, options: Mapping[str, str]) -> bytes:
    """Python has no AES, so FFmpeg gets the segment inside an address."""
    address = f"crypto:data:application/octet-stream;base64,{base64.b64encode(segment).decode()}"
    keys = {"key": options["key"], "iv": options["iv"]}
    with av.open(address, format="data", container_options=keys) as container:
        return b"".join(bytes(packet) for packet in container.demux() if packet.size)


def _cause(error: Exception) -> str:
    """The libraries' own messages may hold the whole address."""
    reason = getattr(error, "reason", None)
    cause = reason if isinstance(reason, OSError) else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({cause.verify_message})"
    if isinstance(cause, TimeoutError):
        return "no answer in time"
    if isinstance(cause, _RefusedError):
        return str(cause)
    return getattr(cause, "strerror", None) or "it cannot be fetched"
