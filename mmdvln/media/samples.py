"""An image's samples as they are stored, with the bits and the transparency that Pillow drops."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from mmdvln.media.pixels import full_range

if TYPE_CHECKING:
    from PIL.Image import Image

_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
# For each layout of 16-bit colour, the one in which Pillow reads its low bytes.
_LOW_BYTES = {
    f"{bands};16{order}": f"{bands};16{other}"
    for bands in ("RGB", "RGBA", "RGBX")
    for order, other in _OTHER_ORDER.items()
} | {"LA;16B": "ARGB"}  # Grey with alpha: its low byte is the second of four, here the red one.
_DIMMEST_HIGH_BYTE = 64  # Samples that stay below this may have 14 bits, or fewer.
_TIFF_BITS, _TIFF_PHOTOMETRIC, _TIFF_SAMPLE_FORMAT = 0x0102, 0x0106, 0x0153
_WHITE_IS_ZERO, _SIGNED = 0, 2
_STRIP_PIXELS = 1 << 19


def read_samples(
    image: Image, reopen: Callable[[], Image] | None = None, fills_range: bool = False
) -> np.ndarray:
    """Grey, BGR or BGRA, of 8 bits or of 16 that use their whole range.

    Args:
        reopen: Opens the same picture anew, for the low bytes of 16-bit colour.
        fills_range: Whether the file says that a dark picture is not one of fewer bits.
    """
    if image.mode == "F":
        raise ValueError("a floating-point image has no known range; convert it to 8 or 16 bits")
    layout, bits = _layout(image), 16 if fills_range else None
    if reopen and (maximum := _netpbm_maximum(image)) > 255:
        return _deep_netpbm(image, maximum)
    image.load()
    if not image.width or not image.height:
        raise ValueError(f"The image is empty: {image.width} x {image.height}")
    key = image.info.get("transparency")
    if image.mode.startswith("I"):
        return _deep_grey(image, key, bits)
    if reopen and layout in _LOW_BYTES:  # Pillow keeps only the high byte.
        high = _shallow(image, None)
        if key is None and not fills_range and high[..., :3].max() >= _DIMMEST_HIGH_BYTE:
            return high
        with reopen() as again:
            low = _low_bytes(again, layout)
        if layout == "LA;16B":
            low = np.dstack([low[..., 2]] * 3 + [high[..., 3]])
        deep = high.astype(np.uint16) << 8 | low
        return full_range(deep if key is None else _keyed(deep, deep == key[::-1]), bits)
    if key is not None and layout in ("L;2", "L;4"):  # Pillow scales these, and not their key.
        brightest = (1 << int(layout[2])) - 1
        key = (key & brightest) * 255 // brightest
    return _shallow(image, key)


def _shallow(image: Image, key: Any) -> np.ndarray:
    """Eight bits of BGR, or of BGRA if there is alpha, or a ``key`` that is transparent."""
    bands = image.palette.mode if image.mode == "P" and image.palette else image.mode
    transparent = key is not None or bands.endswith(("A", "a"))
    mode, swap = ("RGBA", cv2.COLOR_RGBA2BGRA) if transparent else ("RGB", cv2.COLOR_RGB2BGR)
    width, height = image.size
    rows = max(1, _STRIP_PIXELS // width)
    if image.mode == mode and height <= rows:
        return cv2.cvtColor(np.asarray(image), swap)
    pixels = np.empty((height, width, len(mode)), np.uint8)
    for top in range(0, height, rows):  # In strips, which saves two copies of a large photo.
        strip = image.crop((0, top, width, min(top + rows, height)))
        strip.info = {} if key is None else {"transparency": key}
        if strip.mode != mode:
            strip = (strip.convert("LA") if strip.mode == "La" else strip).convert(mode)
        cv2.cvtColor(np.asarray(strip), swap, pixels[top : top + rows])
    return pixels


def _deep_grey(image: Image, key: int | None, bits: int | None) -> np.ndarray:
    tags = getattr(image, "tag_v2", {})
    stored = np.asarray(image)
    if tags.get(_TIFF_BITS) == (32,) and tags.get(_TIFF_SAMPLE_FORMAT) != (_SIGNED,):
        stored = stored.view(np.uint32)  # Pillow has only signed numbers of this size.
    if tags.get(_TIFF_BITS) == (12,):
        bits = 12
    grey = full_range(stored.clip(0, None), bits)
    if tags.get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO:  # Pillow inverts only 8 bits or fewer.
        grey = ~grey
    return grey if key is None else _keyed(np.dstack([grey] * 3), (stored == key)[..., None])


def _keyed(colour: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """16-bit colour with an alpha that is 0 where every channel matches the transparent colour."""
    return np.dstack([colour, np.where(matches.all(axis=2), 0, 0xFFFF).astype(np.uint16)])


def _layout(image: Any) -> str:
    """Pillow's "raw mode" of a PNG or TIFF that is not loaded yet, such as ``RGB;16B``."""
    if image.format not in ("PNG", "TIFF") or not image.tile:
        return ""
    arguments = image.tile[0][3]
    return arguments if image.format == "PNG" else arguments[0]


def _low_bytes(image: Any, layout: str) -> np.ndarray:
    """Decode a 16-bit PNG or TIFF in the other byte order, so that Pillow keeps the other byte."""
    other = _LOW_BYTES[layout]
    for index, tile in enumerate(image.tile):
        fields = *tile[:3], other if image.format == "PNG" else (other, *tile[3][1:])
        image.tile[index] = getattr(tile, "_make", tuple)(fields)  # Named in a newer Pillow.
    image.load()
    return _shallow(image, None)


def _netpbm_maximum(image: Any) -> int:
    """The value of white in a PGM or PPM that Pillow would rescale, and otherwise 0."""
    if image.format != "PPM" or image.mode not in ("I", "RGB") or image.tile[0][0] == "raw":
        return 0
    return image.tile[0][3][-1]


def _deep_netpbm(image: Any, maximum: int) -> np.ndarray:
    """Pillow would round colour to 8 bits, a sample at a time in Python."""
    (decoder, _, offset, _), channels = image.tile[0], len(image.getbands())
    count = image.width * image.height * channels
    image.fp.seek(offset)
    if decoder == "ppm_plain":
        values = np.fromstring(image.fp.read(), np.int64, sep=" ")[:count].clip(0, maximum)
    else:
        values = np.frombuffer(image.fp.read(2 * count), ">u2").clip(0, maximum)
    if len(values) < count:
        raise ValueError("the file is truncated")
    stored = values.astype(np.uint16).reshape(image.height, image.width, channels)[..., ::-1]
    if maximum == 0xFFFF:  # As writers say of any samples that take two bytes.
        return full_range(stored)
    return (stored * np.float32(0xFFFF / maximum)).round().astype(np.uint16)
