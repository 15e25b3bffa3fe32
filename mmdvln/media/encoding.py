"""Frames and sound into an H.264 video file."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from mmdvln.extras import require
from mmdvln.files.writing import uninterrupted

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import OutputContainer

    from mmdvln.media.video import VideoReader

_CONTAINERS = {".avi": "avi", ".mkv": "matroska", ".mov": "mov", ".mp4": "mp4"}
WRITABLE_SUFFIXES = frozenset(_CONTAINERS)

_TICK = Fraction(1, 90_000)
_SMPTE_170M = 6  # FFmpeg's number for the matrix by which it turns RGB into YUV by default.
_SAMPLE_RATE = 48_000
_SOUND_SLACK = 0.04  # Seconds by which the sound may stray before a gap is filled or a piece cut.


class VideoWriter:
    """Writes BGR frames to ``path`` as H.264, at ``fps`` frames a second.

    The first frame sets the size, and later ones are scaled to fit in it. An odd width or height
    grows by a pixel. The file is playable however the ``with`` block ends, if the disk has room.

    Args:
        source: A reader that has not been read yet. Its sound goes into the file as AAC.
    """

    def __init__(
        self, path: str | os.PathLike[str], fps: float, source: VideoReader | None = None
    ) -> None:
        self._path, self._source = Path(path), source
        if self._path.suffix.lower() not in WRITABLE_SUFFIXES:
            raise ValueError(f"{path}: a video is one of {', '.join(sorted(WRITABLE_SUFFIXES))}")
        if not 0 < fps < math.inf:
            raise ValueError(f"{path}: fps must be a positive number; got {fps!r}")
        require("video", f"{path}: writing video", "av")
        self._rate = Fraction(fps).limit_denominator(1001)
        self._container: OutputContainer | None = None
        self._shape: tuple[int, ...] = ()
        self._count, self._last, self._lead = 0, -1, 0.0
        self._sound: _Sound | None = None
        if source is not None and source.has_sound:
            source.sound, self._lead = deque(), source.lead

    def write(self, image: np.ndarray, time: float | None = None) -> None:
        """Add ``image``, at ``time`` seconds or else at the rate's next step."""
        import av

        with self._working():
            container = self._container or self._open(image.shape)
            if image.shape[:2] != self._shape[:2]:
                image = _letterboxed(image, *self._shape[:2])
            seconds = float(self._count / self._rate) if time is None else time
            height, width = image.shape[:2]
            even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
            frame = av.VideoFrame.from_ndarray(np.asarray(even, np.uint8), format="bgr24")
            self._last = max(round((seconds + self._lead) / self._tick), self._last + 1)
            frame.pts, frame.time_base = self._last, self._tick
            self._count += 1
            self._add_picture(container, frame)
            self._add_sound(until=seconds + 1 / self._rate)

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, failure: object, *error: object) -> None:
        if self._container is None:
            return
        # The error that ended the block says more than one from closing after it.
        with suppress(*[OSError] * bool(failure)), self._working(), self._container as container:
            self._add_picture(container, None)
            if self._source and self._sound:
                self._add_sound(until=math.inf if self._source.finished else -math.inf)
                self._sound.close()

    @contextmanager
    def _working(self) -> Iterator[None]:
        import av

        try:
            with uninterrupted():
                yield
        except av.FFmpegError as error:
            cause = f"cannot be written: {error.strerror}"
            raise OSError(error.errno, cause, str(self._path)) from None

    def _open(self, shape: tuple[int, ...]) -> OutputContainer:
        import av

        form = _CONTAINERS[self._path.suffix.lower()]
        # With the index first, a browser starts to play before it has the whole file.
        options = {"movflags": "+faststart"} if form in ("mp4", "mov") else {}
        container = av.open(f"file:{self._path}", "w", form, container_options=options)
        # Without B-frames, which AVI cannot time, the last frame to be written is the last to show.
        settings = {"preset": "veryfast", "crf": "20", "bf": "0"}
        self._video: Any = container.add_stream("libx264", self._rate, settings)
        self._tick = 1 / self._rate if form == "avi" else _TICK
        codec = self._video.codec_context
        codec.width, codec.height = shape[1] + shape[1] % 2, shape[0] + shape[0] % 2
        codec.pix_fmt, codec.colorspace = "yuv420p", _SMPTE_170M
        codec.time_base = self._video.time_base = self._tick
        if self._source is not None and self._source.sound is not None:
            self._sound = _Sound(container)
        container.start_encoding()
        self._container, self._shape = container, shape
        return container

    def _add_picture(self, container: OutputContainer, frame: object) -> None:
        for packet in self._video.encode(frame):
            packet.duration = max(round(1 / self._rate / self._tick), 1)
            container.mux(packet)

    def _add_sound(self, until: float) -> None:
        queue = self._source.sound if self._source else None
        while self._sound and queue and queue[0][1] < until:
            frame, seconds = queue.popleft()
            self._sound.add(frame, seconds + self._lead)


def _letterboxed(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """An image scaled to fit in a frame, in the middle and between black bars."""
    scale = min(height / image.shape[0], width / image.shape[1])
    rows, columns = (max(round(side * scale), 1) for side in image.shape[:2])
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    top, left = (height - rows) // 2, (width - columns) // 2
    bars = top, height - rows - top, left, width - columns - left
    scaled = cv2.resize(image, (columns, rows), interpolation=method)
    return cv2.copyMakeBorder(scaled, *bars, cv2.BORDER_CONSTANT)


class _Sound:
    """A stereo track that keeps to the picture's clock through gaps and changes of format."""

    def __init__(self, container: OutputContainer) -> None:
        self._container = container
        self._stream: Any = container.add_stream("aac", _SAMPLE_RATE, {"b": "160k"})
        self._written = 0
        self._kind: object = None

    def add(self, frame: AudioFrame, seconds: float) -> None:
        import av

        late = seconds - self._written / _SAMPLE_RATE
        if late < -_SOUND_SLACK:
            return
        missing = round(late * _SAMPLE_RATE) if late > _SOUND_SLACK else 0
        for start in range(0, missing, _SAMPLE_RATE):
            zeros = np.zeros((2, min(missing - start, _SAMPLE_RATE)), np.float32)
            silence = av.AudioFrame.from_ndarray(zeros, "fltp", "stereo")
            silence.sample_rate = _SAMPLE_RATE
            self._encode(silence)
        if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._kind:
            self._kind, self._resampler = kind, av.AudioResampler("fltp", "stereo", _SAMPLE_RATE)
        for piece in self._resampler.resample(frame):
            self._encode(piece)

    def close(self) -> None:
        self._container.mux(self._stream.encode(None))

    def _encode(self, frame: AudioFrame) -> None:
        frame.pts, frame.time_base = self._written, Fraction(1, _SAMPLE_RATE)
        self._written += frame.samples
        self._container.mux(self._stream.encode(frame))
