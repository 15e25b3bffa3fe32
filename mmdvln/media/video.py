"""Frames from video files, animations, streams and cameras."""

from __future__ import annotations

import logging
import math
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from mmdvln.extras import require
from mmdvln.media.addresses import escaped_url, is_url, public_name, public_url
from mmdvln.media.images import has_frames, read_frames

if TYPE_CHECKING:
    from av import AudioFrame

    from mmdvln.media.decoding import Decoder

VIDEO_SUFFIXES = frozenset(
    {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv"}
    | {".3gp", ".flv", ".m2ts", ".ogv", ".ts"}
)

_CAMERA_FORMATS = ("rtsp", "mpjpeg")  # Their clocks start anew with each connection.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0

_log = logging.getLogger(__name__)


class Frame(NamedTuple):
    """A BGR frame, its number from 0, and its time in seconds from the first."""

    image: np.ndarray
    number: int
    time: float


class VideoReader:
    """The frames of ``source`` as a player shows them. Use it in ``with``.

    Args:
        source: A file, a URL or a camera's number.
        timeout: For how many seconds a server may stay silent.
        retries: How many times in a row to connect again to a stream that broke off.

    Attributes:
        name: The file's path, the URL's host and path, or ``camera0`` and so on.
        fps: Frames a second; 30 if the source does not say.
        length: About how many frames there are, or ``None``.
        live: Whether it is a camera, or a stream with no stated end.
        sound: ``None``, or a queue in which a ``VideoWriter`` is left the sound, with its times.
        has_sound: Whether there is any, and ``lead`` for how many seconds before the first frame.
        finished: Whether the last frame has been read.
    """

    def __init__(
        self, source: str | os.PathLike[str] | int, *, timeout: float = 10.0, retries: int = 5
    ) -> None:
        if not 0 < timeout < math.inf:
            raise ValueError(f"timeout must be a positive number of seconds; got {timeout!r}")
        if not isinstance(retries, int) or retries < 0:
            raise ValueError(f"retries must be a whole number, 0 or more; got {retries!r}")
        self.fps, self.lead = 30.0, 0.0
        self.length: int | None = None
        self.sound: deque[tuple[AudioFrame, float]] | None = None
        self.live = self.has_sound = self.finished = self._replayed = False
        self._count, self._last = 0, -math.inf
        self._stack = ExitStack()
        if isinstance(source, int):
            self.name = f"camera{source}"
            self._frames = self._film(self._open_camera(source))
        elif is_url(source):
            self.name, url = public_url(str(source)), escaped_url(str(source))
            self._frames = self._follow(self._open(url, timeout), url, timeout, retries)
        else:
            self.name = os.fspath(source)
            if not os.path.isfile(source):
                raise FileNotFoundError(f"{public_name(self.name)}: no such file")
            if has_frames(self.name):
                self.fps = 1 / next(read_frames(self.name))[1]
                self._frames = self._animate()
            else:
                self._frames = self._play(self._open(self.name))

    def __iter__(self) -> Iterator[Frame]:
        """Yield the frames, then raise a ``ValueError`` if the source is damaged or ended early."""
        for image, seconds in self._frames:
            self._count, self._last = self._count + 1, seconds
            yield Frame(image, self._count - 1, seconds)
        self.finished = True

    def __enter__(self) -> VideoReader:
        return self

    def __exit__(self, *error: object) -> None:
        self._frames = iter(())
        self._stack.close()

    def _open(self, source: str, timeout: float | None = None) -> Decoder:
        require("video", f"{self.name}: reading video", "av")
        from mmdvln.media.decoding import Decoder  # Here, so that photos load no FFmpeg.

        try:
            decoder = Decoder(source, timeout)
        except ValueError as error:
            hint = "" if timeout else "; it may be truncated"
            raise ValueError(f"{self.name}: cannot be read as a video: {error}{hint}") from None
        self._stack.callback(decoder.close)
        self.fps, self.length, self.live = decoder.fps, decoder.length, not decoder.recorded
        self.has_sound, self.lead = decoder.audio is not None, decoder.lead
        return decoder

    def _play(self, decoder: Decoder) -> Iterator[tuple[np.ndarray, float]]:
        yield from self._decode(decoder)
        if decoder.fault:
            raise ValueError(f"{self.name}: {decoder.fault}; {self._count} frames could be read")

    def _follow(
        self, decoder: Decoder | None, url: str, timeout: float, retries: int
    ) -> Iterator[tuple[np.ndarray, float]]:
        """Read a stream through its breaks. A server that starts over is not read twice."""
        openings: list[object] = []
        failures, fault = 0, None
        while True:
            if decoder is not None:
                before, self._replayed = self._count, False
                yield from self._decode(decoder, openings)
                repeated = self._replayed and self._count == before
                states_its_end = decoder.recorded or decoder.format == "hls"
                if not decoder.fault if states_its_end else repeated:
                    return
                failures = 0 if self._count > before else failures
                fault = f"{self.name}: {decoder.fault or 'the connection closed'}"
                self._stack.close()
            if failures == retries:
                raise ValueError(
                    f"{fault}; gave up after {self._count} frames and {retries} retries"
                )
            _log.warning("%s; connecting again after %d frames", fault, self._count)
            pause = min(_FIRST_PAUSE * 2 ** min(failures, 10), _LONGEST_PAUSE)
            time.sleep(pause)
            failures += 1
            try:
                decoder = self._open(url, timeout)
            except ValueError as error:
                decoder, fault = None, str(error)

    def _decode(
        self, decoder: Decoder, openings: list[object] | None = None
    ) -> Iterator[tuple[np.ndarray, float]]:
        """Frames whose times rise from 0, whatever the container's clock does.

        Args:
            openings: For a stream, a place to keep its first frame. A connection that starts with
                that one again is a replay, and what has been seen of it is passed over.
        """
        from av import AudioFrame

        step, shift, replaying = 1 / decoder.fps, None, False
        early: list[AudioFrame] = []
        for frame in decoder.frames(sound=self.sound is not None):
            if isinstance(frame, AudioFrame):
                early.append(frame)
            else:
                try:
                    image, stamp = decoder.display(frame), decoder.stamp(frame)
                except ValueError as error:
                    raise ValueError(f"{self.name}: {error}") from None
                if shift is None and openings is not None and decoder.format not in _CAMERA_FORMATS:
                    opening = stamp, hash(image.tobytes())
                    replaying = self._replayed = opening in openings
                    openings[:] = openings or [opening]
                following = self._last + step if self._count else 0.0
                if shift is None:
                    shift = (0.0 if replaying else following) - (stamp or 0.0)
                seconds = following if stamp is None else stamp + shift
                replaying = replaying and seconds <= self._last
                if not replaying:
                    if seconds <= self._last:
                        shift, seconds = shift + following - seconds, following
                    yield image, seconds
            if shift is not None and self.sound is not None:
                self.sound.extend((sound, (sound.time or 0.0) + shift) for sound in early)
                early.clear()

    def _animate(self) -> Iterator[tuple[np.ndarray, float]]:
        seconds = 0.0
        for image, duration in read_frames(self.name):
            yield image, seconds
            seconds += duration

    def _open_camera(self, number: int) -> cv2.VideoCapture:
        """OpenCV numbers cameras on every system, and FFmpeg names them differently on each."""
        camera = cv2.VideoCapture(number)
        self._stack.callback(camera.release)
        if not camera.isOpened():
            raise ValueError(f"{self.name}: cannot be opened; it may be absent or in use")
        fps = camera.get(cv2.CAP_PROP_FPS)
        self.fps, self.live = fps if 0 < fps < math.inf else self.fps, True
        return camera

    def _film(self, camera: cv2.VideoCapture) -> Iterator[tuple[np.ndarray, float]]:
        start = None
        while (read := camera.read())[0]:
            now = time.perf_counter()
            start = start or now
            yield read[1], now - start
        raise ValueError(f"{self.name}: stopped giving frames after {self._count}")
