"""Samples of any depth, with or without alpha, as the 8-bit BGR that a viewer shows."""

from __future__ import annotations

import cv2
import numpy as np

from mmdvln.media.hdr import ColourTags, tone_map

TRANSPOSED = (5, 6, 7, 8)
"""The EXIF orientations that swap width and height."""

_DEPTHS = (8, 10, 12, 14, 16, 24, 32)


def to_bgr(samples: np.ndarray, tags: ColourTags | None = None, white: bool = True) -> np.ndarray:
    """Grey, BGR or BGRA samples as ``(H, W, 3)`` ``uint8``. Such an array is returned itself.

    Args:
        samples: Of 8 bits, or of 16 that use their whole range.
        white: Whether what is transparent shows white, as on a page, or black, as in a player.
    """
    channels = samples.shape[2] if samples.ndim == 3 else 1
    if channels == 3:
        colour = samples
    else:
        colour = cv2.cvtColor(samples, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)
    colour = tone_map(colour, tags) if tags and tags.needs_mapping else _high_bytes(colour)
    if channels == 4 and (alpha := _high_bytes(cv2.extractChannel(samples, 3))).min() < 255:
        opacity = cv2.cvtColor(alpha, cv2.COLOR_GRAY2BGR)
        cv2.multiply(colour, opacity, colour, 1 / 255)
        if white:
            cv2.add(colour, cv2.bitwise_not(opacity, opacity), colour)
    return colour


def full_range(samples: np.ndarray, bits: int | None = None) -> np.ndarray:
    """Unsigned samples of a depth of ``bits``, moved up or down to fill 16.

    Cameras put 10, 12 or 14 bits in 16 without saying so. So by default the depth is the least
    that holds the brightest colour. Alpha may be deeper than that.
    """
    has_alpha = samples.ndim == 3 and samples.shape[2] == 4
    bits = bits or _depth(samples[..., :3] if has_alpha else samples)
    deep = samples >> (bits - 16) if bits > 16 else samples << (16 - bits)
    if has_alpha:
        deep[..., 3] = samples[..., 3] << (16 - max(bits, _depth(samples[..., 3])))
    return deep.astype(np.uint16, copy=False)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Turn and mirror as an EXIF orientation says, in place where the shape allows it."""
    if orientation in TRANSPOSED:
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip, dst=pixels)


def _depth(samples: np.ndarray) -> int:
    brightest = int(samples.max())
    return next(bits for bits in _DEPTHS if brightest < 1 << bits)


def _high_bytes(samples: np.ndarray) -> np.ndarray:
    return samples if samples.dtype == np.uint8 else (samples >> 8).astype(np.uint8)
