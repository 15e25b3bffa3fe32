"""Clips as other programs write them. A frame's brightness tells its number."""

import struct
import zlib
from fractions import Fraction

import av
import numpy as np

RATE = 25


def picture(number):
    grain = np.random.default_rng(number).integers(0, 12, (48, 64, 3), np.uint8)
    return grain + np.uint8(14 + 4 * (number % 55))


def number_of(image):
    return round((image.mean() - 18.5) / 4)


def film(path, ticks=range(40), codec="libx264", sound=0.0, rate=RATE, start=0, tiles=1, **options):
    """``ticks`` are the frames' times at the rate. The sound beeps from 1 s to 1.2 s."""
    form = {".mts": "mpegts"}.get(path.suffix)
    with av.open(str(path), "w", form, container_options=options) as out:
        video = out.add_stream(codec, rate, width=64 * tiles, height=48 * tiles, pix_fmt="yuv420p")
        if sound:
            audio = out.add_stream("mp2" if path.suffix == ".mpg" else "aac", 44100)
        for number, tick in enumerate(ticks):
            image = np.tile(picture(number), (tiles, tiles, 1))
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = tick + start, 1 / Fraction(rate)
            out.mux(video.encode(frame))
        out.mux(video.encode(None))
        if sound:
            time = np.arange(round(sound * 44100)) / 44100
            beep = 0.5 * np.sin(5000 * time) * (abs(time - 1.1) < 0.1)
            frame = av.AudioFrame.from_ndarray(np.float32([beep, beep]), "fltp", "stereo")
            frame.sample_rate, frame.pts, frame.time_base = 44100, 0, Fraction(1, 44100)
            out.mux([*audio.encode(frame), *audio.encode(None)])
    return path


def png(width, bits, colour_type, row, **chunks):
    """A PNG of one row, of a kind that no library here writes."""
    header = struct.pack(">IIBBBBB", width, 1, bits, colour_type, 0, 0, 0)
    chunks = {"IHDR": header, **chunks, "IDAT": zlib.compress(b"\0" + row), "IEND": b""}
    content = b"\x89PNG\r\n\x1a\n"
    for name, data in chunks.items():
        named = name.encode() + data
        content += struct.pack(">I", len(data)) + named + struct.pack(">I", zlib.crc32(named))
    return content


def beep_and_end(path):
    """When a file's sound first gets loud, and when it ends, in seconds."""
    with av.open(str(path)) as clip:
        frames = list(clip.decode(audio=0))
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    places = np.argmax(abs(samples) > 0.2), len(samples)
    return [frames[0].time + place / frames[0].sample_rate for place in places]
