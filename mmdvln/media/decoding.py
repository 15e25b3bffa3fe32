"""One reading of a video file, or one connection to a stream, through PyAV."""

from __future__ import annotations

import ssl
import warnings
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

import av

from mmdvln.files.writing import uninterrupted
from mmdvln.media.display import Display
from mmdvln.media.images import MAX_FRAME_PIXELS, check_frame_size

if TYPE_CHECKING:
    from av.container import InputContainer

    from mmdvln.media.playlists import Fetcher

_NETWORK = "crypto,http,https,httpproxy,rtmp,rtmps,rtp,tcp,tls,udp"
_PLAYLISTS = {"concat", "dash", "hls", "imf"}  # FFmpeg checks no certificate for what they name.
_SLACK = 0.25  # Seconds, beside two frames, by which a whole file may fall short of its duration.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own drop a WebM's alpha.
# A tag that is not UTF-8 stops PyAV before 19, which is all that Python 3.10 has.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}

# Each connection gets the options of every protocol, since a redirect can lead to another.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


class Decoder:
    """A container's best picture and sound. Its ``ValueError`` gives a cause, and no name.

    Args:
        source: A file, or with a ``timeout`` in seconds, a URL.

    Attributes:
        length: About how many frames there are, if the container says.
        lead: Seconds of sound before the first frame.
        display: Turns each decoded frame into what a player shows.
        fault: Once it has been read, what was wrong with it, if anything.
    """

    def __init__(self, source: str, timeout: float | None = None) -> None:
        self._path = source if timeout is None else None
        self._fetcher: Fetcher | None = None
        try:
            container = _open_file(source) if timeout is None else self._connect(source, timeout)
        except av.FFmpegError as error:
            cause = (self._fetcher and self._fetcher.fault) or _cause(error)
            raise ValueError(cause) from None  # The error's own text has the password.
        self._container = container
        video, audio = container.streams.best("video"), container.streams.best("audio")
        try:
            if self._fetcher and self._fetcher.stopped:
                raise ValueError(self._fetcher.fault)
            if not isinstance(video, av.VideoStream) or video.codec_context is None:
                raise ValueError("it has no picture that FFmpeg can decode")
            check_frame_size(video.codec_context.width, video.codec_context.height)
        except ValueError:
            self.close()
            raise
        self.video, self.display, self._codec = video, Display(video), _video_codec(video)
        self.audio = audio if isinstance(audio, av.AudioStream) and audio.codec_context else None
        self.format = container.format.name
        rates = video.average_rate, video.guessed_rate
        self.fps = float(next((rate for rate in rates if rate and rate < 10_000), 30))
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
            for packet in self._packets():
                stream: Any = packet.stream
                end = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
                reached = max(reached, _seconds(stream, end))
                if packet.size:  # Only a stream's last packet tells: FFmpeg marks a join alike.
                    torn[stream.index] = packet.is_corrupt
                if stream not in wanted:
                    continue
                try:
                    decoder = self._codec if stream is self.video else stream
                    frames: list[Any] = decoder.decode(packet)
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
                    yield from self._codec.decode(None)
        if self._fetcher and self._fetcher.fault:
            self.fault = self._fetcher.fault
        if not self.fault and (not started or any(torn.values()) or self._ends_early(reached)):
            self.fault = "damaged or truncated"

    def stamp(self, frame: av.VideoFrame) -> float | None:
        """A frame's time on the container's clock. AVI stores only the order of decoding."""
        ticks = frame.dts if self.format == "avi" else frame.pts
        return None if ticks is None else _seconds(self.video, ticks)

    def close(self) -> None:
        self._container.close()

    def _connect(self, url: str, timeout: float) -> InputContainer:
        options = {
            "protocol_whitelist": _NETWORK,  # A server must not reach our files.
            "format_whitelist": ",".join(av.formats_available - _PLAYLISTS),
            "rtsp_flags": "prefer_tcp",
            "tls_verify": "1",
        }
        # The wheel's TLS library looks for trusted certificates where its build machine had them.
        if trusted := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = trusted
        try:
            return av.open(url, container_options=options, timeout=timeout, **_ANY_TAGS)
        except av.ArgumentError:  # Its format is not on the list.
            if not url.lower().startswith("http"):
                raise
        from mmdvln.media.playlists import Fetcher

        self._fetcher = Fetcher(url, timeout)
        with uninterrupted():
            return av.open(
                url,
                format="hls",
                # FFmpeg can keep only its own connections open, and aborts if these are ours.
                container_options={"http_persistent": "0", "http_multiple": "0"},
                timeout=timeout,
                io_open=self._fetcher,
                **_ANY_TAGS,
            )

    def _packets(self) -> Iterator[av.Packet]:
        """PyAV cannot pass a Ctrl-C on from inside the fetcher, so it waits for the packet."""
        packets = self._container.demux()
        while True:
            with uninterrupted() if self._fetcher else nullcontext():
                packet = next(packets, None)
            if packet is None:
                return
            yield packet

    def _ends_early(self, reached: float) -> bool:
        """Whether no stream lasts as long as the container says."""
        stated = self._duration
        if self.format == "avi":  # FFmpeg shortens a truncated one's duration to match.
            stated = _seconds(self.video, self.video.frames)
        return reached < stated - _SLACK - 2 / self.fps


def _open_file(path: str) -> InputContainer:
    """A playlist in a file's clothing must not reach the network."""
    options = {"protocol_whitelist": "file"}
    return av.open(f"file:{path}", container_options=options, **_ANY_TAGS)


def _video_codec(video: av.VideoStream) -> Any:
    codec: Any = video.codec_context
    has_alpha = "1" in (video.metadata.get("alpha_mode"), video.metadata.get("ALPHA_MODE"))
    if has_alpha and codec.name in _ALPHA_DECODERS:
        codec = av.CodecContext.create(_ALPHA_DECODERS[codec.name], "r")
    codec.options = {"max_pixels": str(MAX_FRAME_PIXELS + (1 << 20))}
    return codec


def _seconds(stream: av.stream.Stream, ticks: int | None) -> float:
    return float((ticks or 0) * (stream.time_base or 0))


def _cause(error: av.FFmpegError) -> str:
    return "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)
