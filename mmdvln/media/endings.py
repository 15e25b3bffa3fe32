"""Whether a video file ends as its format says, for formats whose duration FFmpeg only guesses."""

from __future__ import annotations

import os

_SPAN = 1 << 17  # More than any one packet or page of these formats.
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def is_cut_short(path: str, form: str) -> bool:
    """Whether a file stops part way. ``form`` is FFmpeg's name; other formats give ``False``."""
    size = os.path.getsize(path)
    with open(path, "rb") as file:
        head = file.read(_SPAN)
        file.seek(max(size - _SPAN, 0))
        tail = file.read()
    match form:
        case "mpegts":
            return not _whole_transport_packets(tail)
        case "mpeg":
            return _open_program_packet(tail)
        case "ogg":
            return _open_ogg_page(tail)
        case "asf":
            return size < _stated_asf_size(head)
    return False


def _whole_transport_packets(tail: bytes) -> bool:
    """Packets of 188 bytes start with 0x47. Cameras put 4 more bytes before each, DVB 16 after."""
    return any(
        set(tail[-last::-stride][:4]) == {0x47}
        for last, stride in ((188, 188), (188, 192), (204, 204))
    )


def _open_program_packet(tail: bytes) -> bool:
    """Each packet of the last pack states its length."""
    place = tail.rfind(b"\0\0\1\xba")
    if place < 0 or len(tail) < place + 14:
        return place >= 0
    mpeg2 = tail[place + 4] >> 6 == 1
    place += 14 + (tail[place + 13] & 7) if mpeg2 else 12
    while tail[place : place + 3] == b"\0\0\1" and tail[place + 3 : place + 4] != b"\xb9":
        place += 6 + int.from_bytes(tail[place + 4 : place + 6], "big")
    return place > len(tail)


def _open_ogg_page(tail: bytes) -> bool:
    """A page's header of 27 bytes ends with the number of its segments, and their sizes follow."""
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _stated_asf_size(head: bytes) -> int:
    """0 for a broadcast, whose header is written before its size is known."""
    properties = head.partition(_ASF_FILE_PROPERTIES)[2]
    broadcast = int.from_bytes(properties[72:76], "little") & 1
    return 0 if broadcast else int.from_bytes(properties[24:32], "little")
