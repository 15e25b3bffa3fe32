"""Images in and out, as upright BGR ``uint8`` arrays."""

from __future__ import annotations

import io
import os
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import cv2
import numpy as np

from mmdvln.extras import require
from mmdvln.files.reading import read_bytes
from mmdvln.files.writing import write_whole
from mmdvln.media.addresses import public_name
from mmdvln.media.hdr import ColourTags
from mmdvln.media.pixels import TRANSPOSED, full_range, to_bgr, upright
from mmdvln.media.samples import read_samples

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
_PAGE_SECONDS = 1.0
_EXIF_ORIENTATION = 0x0112
_TIFF_SIZE = (0x0100, 0x0101)
_TIFF_SUBFILE_TYPE, _PREVIEW_OR_MASK = 0x00FE, 0b101
# What stands before the two numbers of a file's colour tags, and how they are packed.
_COLOUR_TAGS = {"PNG": (b"\0\0\0\4cICP", ">BB"), "AVIF": (b"colrnclx", ">HH")}
_HEADER_BYTES = 1 << 16


def read_image(path: str | Path) -> np.ndarray:
    """Read the image at ``path`` as an upright ``(H, W, 3)`` BGR ``uint8`` array.

    It is what a viewer shows: turned as EXIF says, on white where it is transparent, and
    tone-mapped if it is HDR. A JPEG may have ``MAX_PIXELS`` pixels; other formats stop at Pillow's
    own limit, 179 million. Both are checked before decoding. A file of several pictures gives a
    warning and its main one.

    Raises:
        ValueError: The file is missing, broken, too large or no image. The message names it.
    """
    if not os.path.exists(path) and (name := public_name(str(path))) != str(path):
        raise ValueError(f"{name}: no such file. An image cannot be read from a URL")
    with _named_errors(path):
        return _decode(read_bytes(Path(path), MAX_IMAGE_BYTES), path)


class Header(NamedTuple):
    """An image's upright width and height, and the EXIF orientation that makes it upright."""

    size: tuple[int, int]
    orientation: int

    def upright(self, points: np.ndarray) -> np.ndarray:
        """Move ``(K, 2)`` points from the pixels as they are stored to the upright ones."""
        moved = points[:, ::-1] if self.orientation in TRANSPOSED else points
        flipped = [self.orientation in (2, 3, 6, 7), self.orientation in (3, 4, 7, 8)]
        return np.where(flipped, np.subtract(self.size, 1) - moved, moved).astype(points.dtype)


def image_header(path: str | Path) -> Header:
    """Read an image's size without decoding it. Errors are as for :func:`read_image`."""
    with _named_errors(path), open(path, "rb") as file, _open(file) as image:
        orientation = _orientation(image)
        width, height = image.size
        if image.format == "TIFF":  # Only a newer Pillow gives its size upright already.
            width, height = (image.getexif()[tag] for tag in _TIFF_SIZE)
        size = (height, width) if orientation in TRANSPOSED else (width, height)
        return Header(size, orientation)


def has_frames(path: str | Path) -> bool:
    """Whether a file is an animation, or an image with several pages."""
    if Path(path).suffix.lower() not in IMAGE_SUFFIXES:
        return False
    try:
        with _named_errors(path), open(path, "rb") as file, _open(file) as image:
            return _has_more(image)
    except ValueError:  # Reading it will say why.
        return False


def read_frames(path: str | Path) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame or page, and the seconds that it shows. Errors are as for :func:`read_image`."""
    with _named_errors(path), open(path, "rb") as file, _open(file) as image:
        for index in _pictures(image):
            if image.format in _ANIMATED_FORMATS:
                check_frame_size(*image.size)
                pixels = _from_pillow(image)
                yield pixels, (image.info.get("duration") or 100) / 1000  # As browsers take 0.
            else:
                _check_size(image)
                reopen = partial(_open_page, path, index)
                yield _from_pillow(image, reopen), _PAGE_SECONDS


def check_frame_size(width: int, height: int) -> None:
    """Refuse a frame of a video or an animation that is past the limit."""
    if width * height > MAX_FRAME_PIXELS:
        raise ValueError(f"a frame of {width} x {height} has over {MAX_FRAME_PIXELS:,} pixels")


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
        return read_image(os.fspath(image))
    if isinstance(image, bytes | bytearray | memoryview):
        return _from_bytes(image, f"An image of {len(image):,} bytes")
    from PIL import Image

    if isinstance(image, Image.Image):
        return _from_pillow(image)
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
        return _decode(bytes(content), name)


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
        TypeError,  # A TIFF that ends between pages.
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
        image = JpegImagePlugin.jpeg_factory(file)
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
    _check_size(image)
    if image.format in _COLOUR_TAGS:  # Pillow passes over them.
        marker, numbers = _COLOUR_TAGS[image.format]
        place = file.tell()
        file.seek(0)
        header = file.read(min(place, _HEADER_BYTES))
        file.seek(place)
        if after := header.partition(marker)[2]:
            image.info["colour_tags"] = ColourTags(*struct.unpack_from(numbers, after))
    return image


def _open_page(path: str | Path, index: int) -> Image:
    from PIL import Image

    image = Image.open(path, formats=["TIFF"])
    image.seek(index)
    return image


def _check_size(image: Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"{image.width} x {image.height} is over {MAX_PIXELS:,} pixels")


def _pictures(image: Any) -> Iterator[int]:
    """Go to each of a file's pictures, past its previews and masks, and give its index."""
    size, mode = image.size, image.mode
    for index in count():
        try:
            image.seek(index)
        except EOFError:
            return
        if index and image.format == "TIFF":
            if not image.tag_v2.get(_TIFF_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK:
                yield index
        elif image.format != "MPO" or (image.size, image.mode) == (size, mode):
            yield index


def _has_more(image: Image) -> bool:
    """Whether a file has several pictures, or had them. This may leave it at another one."""
    if not getattr(image, "is_animated", False):
        return False
    if image.format not in ("TIFF", "MPO"):
        return True
    try:
        with _named_errors(""):
            return len(list(islice(_pictures(image), 2))) > 1
    except ValueError:  # Editors cut a JPEG's previews off, and leave the list of them.
        return image.format == "TIFF"


def _decode(content: bytes, name: str | Path) -> np.ndarray:
    def reopen() -> Image:
        return _open(io.BytesIO(content))

    with reopen() as image:
        pixels = _from_pillow(image, reopen)
        if _has_more(image):
            kind = "is an animation" if image.format in _ANIMATED_FORMATS else "has more pictures"
            advice = "only one is read; VideoReader gives them all"
            warnings.warn(f"{name} {kind}, and {advice}", stacklevel=2)
    return pixels


def _colour_tags(image: Image) -> ColourTags:
    if heif := image.info.get("nclx_profile"):
        return ColourTags(heif["color_primaries"], heif["transfer_characteristics"])
    return image.info.get("colour_tags", ColourTags())


def _from_pillow(image: Image, reopen: Callable[[], Image] | None = None) -> np.ndarray:
    tags = _colour_tags(image)
    pixels = to_bgr(read_samples(image, reopen, fills_range=tags.needs_mapping), tags)
    return upright(pixels, _orientation_after_loading(image))


def _from_array(array: np.ndarray) -> np.ndarray:
    if array.size == 0:
        raise ValueError(f"The image is empty: its shape is {array.shape}")
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in (1, 3, 4)):
        raise ValueError(f"An image array is (H, W) or (H, W, 1, 3 or 4), not {array.shape}")
    if array.dtype not in (np.uint8, np.uint16):
        raise ValueError(
            f"An image array must be uint8 or uint16, not {array.dtype}. "
            "Scale it to 0..255 and call .astype('uint8')."
        )
    if array.shape[2:] == (4,) and not array[..., 3].any():
        advice = "If its fourth channel is only padding, pass image[..., :3]"
        warnings.warn(f"The image is wholly transparent. {advice}", stacklevel=3)
    return to_bgr(full_range(array) if array.dtype == np.uint16 else array)


def _orientation(image: Image) -> int:
    try:
        value = image.getexif().get(_EXIF_ORIENTATION)
    except (SyntaxError, struct.error):  # Viewers show a photo with broken EXIF as it is stored.
        return 1
    return value if isinstance(value, int) else 1


def _orientation_after_loading(image: Image) -> int:
    """Pillow turns a TIFF upright as it loads, and before 10.1 it keeps the tag all the same."""
    return 1 if image.format == "TIFF" else _orientation(image)
