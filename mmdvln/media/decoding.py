"""One reading of a video file, or one connection to a stream, through PyAV."""

from __future__ import annotations

import ssl
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
import cv2
import numpy as np

from mmdvln.media.images import MAX_FRAME_PIXELS

_NETWORK = "crypto,http,https,httpproxy,rtmp,rtmps,rtp,tcp,tls,udp"
_SLACK = 0.25  # Seconds, beside two frames, by which a whole file may fall short of its duration.
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


class Decoder:
    """A container's best picture and sound. Its ``ValueError`` gives a cause, and no name.

    Args:
        source: A file, or with a ``timeout`` in seconds, a URL.

    Attributes:
        length: About how many frames there are, if the container says.
        lead: Seconds of sound before the first frame.
        fault: Once it has been read, what was wrong with it, if anything.
    """

    def __init__(self, source: str, timeout: float | None = None) -> None:
        self._path = source if timeout is None else None
        # A playlist in a file's clothing must not reach the network, nor a server our files.
        options = {"protocol_whitelist": "file" if self._path else _NETWORK}
        options |= {"rtsp_flags": "prefer_tcp", "tls_verify": "1"}
        # The wheel's TLS library looks for trusted certificates where its build machine had them.
        if not self._path and (trusted := ssl.get_default_verify_paths().cafile):
            options["ca_file"] = trusted
        try:
            self._container = container = av.open(
                f"file:{source}" if self._path else source,
                container_options=options,
                timeout=timeout,
                metadata_errors="ignore",
            )
        except av.FFmpegError as error:
            raise ValueError(_cause(error)) from None  # The error's own text has the password.
        video, audio = container.streams.best("video"), container.streams.best("audio")
        if not isinstance(video, av.VideoStream) or video.codec_context is None:
            self.close()
            raise ValueError("it has no picture that FFmpeg can decode")
        if video.width * video.height > MAX_FRAME_PIXELS:
            self.close()
            raise ValueError(f"its frames have over {MAX_FRAME_PIXELS:,} pixels")
        video.codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS + (1 << 20))}
        self.video = video
        self.audio = audio if isinstance(audio, av.AudioStream) and audio.codec_context else None
        self.format = container.format.name
        rates = video.average_rate, video.guessed_rate
        self.fps = float(next((rate for rate in rates if rate and rate < 10_000), 30))
        self.pixel_shape = video.sample_aspect_ratio or Fraction(1)
        self._duration = (container.duration or 0) / av.time_base
        self.length = round((_seconds(video, video.duration) or self._duration) * self.fps) or None
        self.recorded = (container.size or 0) > 0 or self._duration > 0
        starts = [_seconds(stream, stream.start_time) for stream in (video, self.audio or video)]
        self.lead = max(starts[0] - starts[1], 0.0)
        self.fault: str | None = None

    def frames(self, sound: bool = False) -> Iterator[av.VideoFrame | av.AudioFrame]:
        """All that can be decoded, going on past damage."""
        wanted = (self.video, self.audio) if sound else (self.video,)
        reached, started = 0.0, False
        torn: dict[int, bool] = {}
        try:
            for packet in self._container.demux():
                stream = packet.stream
                end = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
                reached = max(reached, _seconds(stream, end))
                if packet.size:  # Only a stream's last packet tells: FFmpeg marks a join alike.
                    torn[stream.index] = packet.is_corrupt
                if stream not in wanted:
                    continue
                try:
                    frames: list[Any] = packet.decode()
                except av.FFmpegError:
                    frames, damaged = [], True
                else:
                    damaged = any(frame.is_corrupt for frame in frames)
                if stream is self.video:
                    # A broadcast's recording starts between key frames, and is none the worse.
                    self.fault = "damaged or truncated" if damaged and started else self.fault
                    started = started or bool(frames)
                yield from frames
        except av.FFmpegError as error:
            self.fault = f"damaged or truncated ({_cause(error)})"
            if self._path or not self.recorded:  # Otherwise they will come again, and in order.
                with suppress(av.FFmpegError):
                    yield from self.video.decode(None)
        if not self.fault and (not started or any(torn.values()) or self._ends_early(reached)):
            self.fault = "damaged or truncated"

    def stamp(self, frame: av.VideoFrame) -> float | None:
        """A frame's time on the container's clock. AVI stores only the order of decoding."""
        ticks = frame.dts if self.format == "avi" else frame.pts
        return None if ticks is None else _seconds(self.video, ticks)

    def close(self) -> None:
        self._container.close()

    def _ends_early(self, reached: float) -> bool:
        """Whether no stream lasts as long as the container says."""
        stated = self._duration
        if self.format == "avi":  # FFmpeg shortens a truncated one's duration to match.
            stated = _seconds(self.video, self.video.frames)
        return reached < stated - _SLACK - 2 / self.fps


def upright(frame: av.VideoFrame) -> np.ndarray:
    """A frame in BGR, turned as a player shows it."""
    image, turn = frame.to_ndarray(format="bgr24"), _TURNS.get(frame.rotation % 360)
    return np.ascontiguousarray(image) if turn is None else cv2.rotate(image, turn)


def _seconds(stream: av.stream.Stream, ticks: int | None) -> float:
    return float((ticks or 0) * (stream.time_base or 0))


def _cause(error: av.FFmpegError) -> str:
    return "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)
