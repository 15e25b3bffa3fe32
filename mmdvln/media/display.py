"""A video's decoded frames as a player shows them: their colours, proportions and turn."""

from __future__ import annotations

import math

import av
import cv2
import numpy as np

from mmdvln.media.hdr import ColourTags
from mmdvln.media.images import check_frame_size
from mmdvln.media.pixels import to_bgr, upright

# The EXIF orientation that does what a display matrix does, by the matrix's rows.
_ORIENTATIONS = {
    (1, 0, 0, 1): 1,
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, -1, 1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, 1, -1, 0): 8,
}
_SLIGHTEST_TURN = math.sin(math.radians(1))


class Display:
    """Takes the frames of one stream in order, and gives each in BGR with square pixels."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._codec = stream.codec_context
        self._stated_shape = stream.sample_aspect_ratio
        self._coded_shapes: list[object] = []
        self._form: object = None

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        form = frame.width, frame.height, frame.format.name
        if frame.key_frame or form != self._form:  # Nothing else can start a new sequence.
            self._form = form
            self._size, self._matrix = self._square_size(frame), _display_matrix(frame)
            self._orientation = _orientation(self._matrix)
            alpha = (component.is_alpha for component in frame.format.components)
            self._has_alpha = frame.format.has_palette or any(alpha)
        image = self._colours(frame)
        if self._size != form[:2]:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_CUBIC)
        if self._orientation is None:
            return _turned(image, self._matrix)
        # A copy, as the decoder may predict later frames from the memory under the array.
        return upright(image if self._orientation == 1 else image.copy(), self._orientation)

    def _colours(self, frame: av.VideoFrame) -> np.ndarray:
        tags = ColourTags(frame.color_primaries, frame.color_trc)
        if tags.needs_mapping:  # Planar, as FFmpeg gives wrong colours in packed 16-bit RGB.
            rgb = frame.to_ndarray(format="gbrap16le" if self._has_alpha else "gbrp16le")
            samples = cv2.cvtColor(
                rgb, cv2.COLOR_RGBA2BGRA if self._has_alpha else cv2.COLOR_RGB2BGR
            )
        else:
            samples = frame.to_ndarray(format="bgra" if self._has_alpha else "bgr24")
        return np.ascontiguousarray(to_bgr(samples, tags, white=False))

    def _square_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """The size at which pixels are square. As in a browser, one side grows and none shrinks."""
        coded = self._codec.sample_aspect_ratio
        self._coded_shapes = self._coded_shapes or [coded]
        # The container's word overrides the codec's, until that changes, as between two programmes.
        shape = float((self._stated_shape if coded in self._coded_shapes else coded) or 1)
        size = round(frame.width * max(shape, 1)), round(frame.height / min(shape, 1))
        check_frame_size(*size)
        return size


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """The 2x2 turn or reflection from stored pixels to shown ones.

    It has no scale, since FFmpeg counts that in the shape of the pixels.
    """
    try:
        stored = frame.side_data.get("DISPLAYMATRIX")
    except ValueError:  # PyAV 17 lists no side data if it does not know one of the kinds.
        return cv2.getRotationMatrix2D((0, 0), frame.rotation, 1)[:, :2]
    if stored is None:
        return np.eye(2)
    matrix = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].T.astype(float)
    return matrix / np.hypot(*matrix) if np.linalg.det(matrix) else np.eye(2)


def _orientation(matrix: np.ndarray) -> int | None:
    """``None`` for a turn that is no multiple of a right angle."""
    signs = np.sign(matrix) * (abs(matrix) > _SLIGHTEST_TURN)
    return _ORIENTATIONS.get(tuple(signs.ravel()))


def _turned(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The whole picture at any angle, on black."""
    stored = np.array(image.shape[1::-1])
    shown = np.round(abs(matrix) @ stored).astype(int)
    check_frame_size(*shown)
    shift = (shown - 1) / 2 - matrix @ (stored - 1) / 2
    return cv2.warpAffine(image, np.column_stack([matrix, shift]), shown.tolist())
