"""Images in and out, as upright BGR ``uint8`` arrays."""

from __future__ import annotations

import io
import os
import struct
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import cv2
import numpy as np

from mmdvln.extras import require
from mmdvln.files.reading import read_bytes
from mmdvln.files.writing import write_whole

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"}
    | {".ppm", ".pgm", ".avif", ".heic", ".heif", ".hif"}
)
MAX_PIXELS = 256_000_000
MAX_FRAME_PIXELS = 8192 * 8192
MAX_IMAGE_BYTES = 1 << 30

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "HEIF")
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")  # The others' further frames are pages.
_SHALLOW_BITS = 12
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
# For each layout of 16-bit colour, the one in which Pillow reads its low bytes.
_LOW_BYTES = {
    f"{bands};16{order}": f"{bands};16{other}"
    for bands in ("RGB", "RGBA", "RGBX")
    for order, other in _OTHER_ORDER.items()
} | {"LA;16B": "ARGB"}  # Grey with alpha: its low byte is the second of four, here the red one.
_EXIF_ORIENTATION = 0x0112
_TIFF_SIZE = (0x0100, 0x0101)
_TRANSPOSED = (5, 6, 7, 8)
_STRIP_PIXELS = 1 << 19


def read_image(path: str | Path) -> np.ndarray:
    """Read the image at ``path`` as an upright ``(H, W, 3)`` BGR ``uint8`` array.

    EXIF rotation is applied, alpha is dropped, and grey, palette, CMYK and 16-bit images are
    converted. A JPEG may have ``MAX_PIXELS`` pixels; other formats stop at Pillow's own limit,
    179 million. Both are checked before decoding. An animation gives a warning and its first frame.

    Raises:
        ValueError: The file is missing, broken, too large or no image. The message names it.
    """
    with _named_errors(path):
        return _upright(*_decode(read_bytes(Path(path), MAX_IMAGE_BYTES), path))


class Header(NamedTuple):
    """An image's upright width and height, and the EXIF orientation that makes it upright."""

    size: tuple[int, int]
    orientation: int

    def upright(self, points: np.ndarray) -> np.ndarray:
        """Move ``(K, 2)`` points from the pixels as they are stored to the upright ones."""
        moved = points[:, ::-1] if self.orientation in _TRANSPOSED else points
        flipped = [self.orientation in (2, 3, 6, 7), self.orientation in (3, 4, 7, 8)]
        return np.where(flipped, np.subtract(self.size, 1) - moved, moved).astype(points.dtype)


def image_header(path: str | Path) -> Header:
    """Read an image's size without decoding it. Errors are as for :func:`read_image`."""
    with _named_errors(path), open(path, "rb") as file, _open(file) as image:
        orientation = _orientation(image)
        width, height = image.size
        if image.format == "TIFF":  # Only a newer Pillow gives its size upright already.
            width, height = (image.getexif()[tag] for tag in _TIFF_SIZE)
        size = (height, width) if orientation in _TRANSPOSED else (width, height)
        return Header(size, orientation)


def is_animation(path: str | Path) -> bool:
    """Whether a file is a GIF, PNG, WebP or AVIF image with more than one frame."""
    if Path(path).suffix[1:].upper() not in _ANIMATED_FORMATS:
        return False
    try:
        with _named_errors(path), open(path, "rb") as file, _open(file) as image:
            return _is_animated(image)
    except ValueError:  # Reading it will say why.
        return False


def read_animation(path: str | Path) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame, and for how many seconds it shows. Errors are as for :func:`read_image`."""
    from PIL import ImageSequence

    with _named_errors(path), open(path, "rb") as file, _open(file) as image:
        for frame in ImageSequence.Iterator(image):
            pixels = _upright(_from_pillow(frame), _orientation(frame))
            yield pixels, (frame.info.get("duration") or 100) / 1000  # Browsers take 0 for 100 ms.


def as_bgr(image: Any, channels: str = "bgr") -> np.ndarray:
    """Return an image as ``(H, W, 3)`` BGR ``uint8``. Such an array is returned itself.

    Args:
        image: A path, a file's bytes, an open binary file or a PIL image, which are turned upright;
            or a grey or colour array, with or without alpha.
        channels: An array's order, ``"bgr"`` or ``"rgb"``.
    """
    if isinstance(image, np.ndarray):
        pixels = _from_array(image)
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if channels == "rgb" else pixels
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    if isinstance(image, bytes | bytearray | memoryview):
        return _from_bytes(image, f"An image of {len(image):,} bytes")
    from PIL import Image

    if isinstance(image, Image.Image):
        return _upright(_from_pillow(image), _orientation_after_loading(image))
    if isinstance(image, io.TextIOBase):
        raise TypeError("An image's file must be opened in binary mode, as with open(path, 'rb')")
    if hasattr(image, "read"):
        return _from_bytes(_read_all(image), getattr(image, "name", None) or "An open file")
    raise TypeError(
        "An image is a path, bytes, an open file, a PIL image or an array, "
        f"not {type(image).__name__}"
    )


def write_image(path: str | Path, bgr: np.ndarray) -> None:
    """Write the array ``bgr`` atomically, in the format that the suffix of ``path`` names."""
    suffix = Path(path).suffix.lower()
    if suffix not in IMAGE_SUFFIXES or not cv2.haveImageWriter(f"image{suffix}"):
        raise ValueError(f"{path}: cannot write this format; use .jpg, .png, .webp, .bmp or .tif")
    pixels = _from_array(bgr)
    if suffix == ".pgm":
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    done, encoded = cv2.imencode(suffix, pixels)
    if not done:
        raise ValueError(f"{path}: cannot encode an image of shape {pixels.shape} as {suffix}")
    write_whole(path, encoded.tobytes())


def _read_all(file: BinaryIO) -> bytearray:
    """A file from its start if it can go there, as in Pillow, and no further than the limit."""
    if getattr(file, "seekable", bool)():
        file.seek(0)
    content = bytearray()
    while len(content) <= MAX_IMAGE_BYTES and (piece := file.read(1 << 20)):
        content += piece
    return content


def _from_bytes(content: bytes | bytearray | memoryview, name: str) -> np.ndarray:
    with _named_errors(name):
        if len(content) > MAX_IMAGE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_IMAGE_BYTES >> 20} MB")
        return _upright(*_decode(bytes(content), name))


@contextmanager
def _named_errors(path: str | Path) -> Iterator[None]:
    from PIL import Image, UnidentifiedImageError  # Not at the top: arrays need no Pillow.

    try:
        yield
    except UnidentifiedImageError as error:
        raise ValueError(f"{path}: not an image in one of {', '.join(_FORMATS)}") from error
    except MemoryError as error:
        raise ValueError(f"{path}: the image is too large for the memory that is free") from error
    except (
        ValueError,
        OSError,
        SyntaxError,  # Pillow's word for a malformed header.
        EOFError,
        RuntimeError,  # The AVIF and HEIF decoders' word.
        IndexError,  # A GIF that ends between frames.
        struct.error,
        cv2.error,
        Image.DecompressionBombError,
    ) as error:
        raise ValueError(f"{path}: cannot read the image: {error}") from error


def _open(file: BinaryIO) -> Image:
    from PIL import Image, JpegImagePlugin

    start = file.read(32)
    file.seek(0)
    image: Image.Image
    if start.startswith(b"\xff\xd8\xff"):
        # Image.open would refuse the 200-megapixel photos that phones take.
        image = JpegImagePlugin.JpegImageFile(file)
    elif start[4:8] != b"ftyp":
        image = Image.open(file, formats=_FORMATS[:-2])
    elif b"avif" in start or b"avis" in start:  # Among the brands that follow "ftyp".
        if ".avif" not in Image.registered_extensions():
            raise ValueError('AVIF needs a newer Pillow. Run: pip install "pillow>=11.3"')
        image = Image.open(file, formats=["AVIF"])
    else:
        require("heic", "HEIC", "pillow_heif")
        import pillow_heif

        pillow_heif.register_heif_opener()
        image = Image.open(file, formats=["HEIF"])
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"{image.width} x {image.height} is over {MAX_PIXELS:,} pixels")
    return image


def _is_animated(image: Image) -> bool:
    return image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)


def _decode(content: bytes, name: str | Path) -> tuple[np.ndarray, int]:
    """Return the stored pixels and the EXIF orientation."""
    with _open(io.BytesIO(content)) as image:
        if _is_animated(image):
            advice = "only its first frame is read; VideoReader gives them all"
            warnings.warn(f"{name} is an animation, and {advice}", stacklevel=2)
        layout = _sample_layout(image)
        pixels, orientation = _from_pillow(image), _orientation_after_loading(image)
    if layout in _LOW_BYTES and pixels.max() < 1 << (_SHALLOW_BITS - 8):
        # Pillow keeps only the high byte of 16-bit colour, which hardly shows 10 or 12 bits.
        pixels = _from_array(pixels.astype(np.uint16) << 8 | _low_bytes(content, layout))
    return pixels, orientation


def _sample_layout(image: Any) -> str:
    """Pillow's "raw mode" of a PNG or TIFF that is not loaded yet, such as ``RGB;16B``."""
    if image.format not in ("PNG", "TIFF") or not image.tile:
        return ""
    arguments = image.tile[0][3]
    return arguments if image.format == "PNG" else arguments[0]


def _low_bytes(content: bytes, layout: str) -> np.ndarray:
    """Decode a 16-bit PNG or TIFF in the other byte order, so that Pillow keeps the other byte."""
    image: Any
    with _open(io.BytesIO(content)) as image:
        other = _LOW_BYTES[layout]
        for index, tile in enumerate(image.tile):
            fields = *tile[:3], other if image.format == "PNG" else (other, *tile[3][1:])
            image.tile[index] = getattr(tile, "_make", tuple)(fields)  # Named in a newer Pillow.
        pixels = _from_pillow(image)
    return pixels[..., 2:] if layout == "LA;16B" else pixels


def _from_pillow(image: Image) -> np.ndarray:
    if image.mode == "F":
        raise ValueError("a floating-point image has no known range; convert it to 8 or 16 bits")
    image.load()
    width, height = image.size
    if not width or not height:
        raise ValueError(f"The image is empty: {width} x {height}")
    if image.mode.startswith("I"):  # Grey of more than 8 bits.
        return _from_array(np.asarray(image).clip(0, 0xFFFF).astype(np.uint16))
    rows = max(1, _STRIP_PIXELS // width)
    if image.mode == "RGB" and height <= rows:
        return cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
    pixels = np.empty((height, width, 3), np.uint8)
    for top in range(0, height, rows):  # In strips, which saves two copies of a large photo.
        strip = image.crop((0, top, width, min(top + rows, height)))
        strip.info.pop("transparency", None)
        pixels[top : top + rows] = cv2.cvtColor(np.asarray(strip.convert("RGB")), cv2.COLOR_RGB2BGR)
    return pixels


def _from_array(array: np.ndarray) -> np.ndarray:
    if array.size == 0:
        raise ValueError(f"The image is empty: its shape is {array.shape}")
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in (1, 3, 4)):
        raise ValueError(f"An image array is (H, W) or (H, W, 1, 3 or 4), not {array.shape}")
    if array.dtype == np.uint16:
        brightest = int((array[..., :3] if array.ndim == 3 else array).max())
        bits = next(bits for bits in (8, 10, _SHALLOW_BITS, 16) if brightest < 1 << bits)
        array = (array >> (bits - 8)).astype(np.uint8)
    if array.dtype != np.uint8:
        raise ValueError(
            f"An image array must be uint8 or uint16, not {array.dtype}. "
            "Scale it to 0..255 and call .astype('uint8')."
        )
    channels = array.shape[2] if array.ndim == 3 else 1
    if channels == 3:
        return array
    return cv2.cvtColor(array, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)


def _orientation(image: Image) -> int:
    try:
        value = image.getexif().get(_EXIF_ORIENTATION)
    except (SyntaxError, struct.error):  # Viewers show a photo with broken EXIF as it is stored.
        return 1
    return value if isinstance(value, int) else 1


def _orientation_after_loading(image: Image) -> int:
    """Pillow turns a TIFF upright as it loads, and before 10.1 it keeps the tag all the same."""
    return 1 if image.format == "TIFF" else _orientation(image)


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in _TRANSPOSED:
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip, dst=pixels)
