"""High dynamic range and wide gamut, mapped to what an ordinary screen shows.

The curves are those of ITU-R BT.2100, and white is BT.2408's 203 nits. Light up to the knee keeps
its value, so a face looks as it would in an ordinary recording. Brighter light is rolled off.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

_PQ, _HLG = 16, 18  # These numbers, and those of the primaries, are ITU-T H.273's.
_BT709, _BT2020, _DISPLAY_P3 = 1, 9, 12
# The chromaticities of blue, green and red. All three share the white point D65.
_PRIMARIES = {
    _BT709: ((0.15, 0.06), (0.3, 0.6), (0.64, 0.33)),
    _BT2020: ((0.131, 0.046), (0.17, 0.797), (0.708, 0.292)),
    _DISPLAY_P3: ((0.15, 0.06), (0.265, 0.69), (0.68, 0.32)),
}
_D65 = 0.3127, 0.329

_WHITE_NITS, _PQ_NITS, _HLG_NITS = 203, 10_000, 1000
_HLG_GAMMA, _SCREEN_GAMMA = 1.2, 2.4
_KNEE = 0.7  # As a share of white.
_LEVELS = 1 << 16
_STEPS = 1 << 13  # Levels of linear light up to white, which leaves room for 8 times as much.
_STRIP_PIXELS = 1 << 16


class ColourTags(NamedTuple):
    """What a file says of its colours, by the numbers of ITU-T H.273."""

    primaries: int = _BT709
    transfer: int = _BT709

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)

    @property
    def needs_mapping(self) -> bool:
        """Whether the stored values would look washed out."""
        return self.is_hdr or self.primaries == _BT2020


def tone_map(bgr: np.ndarray, tags: ColourTags) -> np.ndarray:
    """BGR of 8 or 16 bits in the tags' colours, as 8 bits in BT.709's."""
    source = _to_xyz(tags.primaries if tags.primaries in _PRIMARIES else _BT2020)
    gamut = np.linalg.solve(_to_xyz(_BT709), source) * _STEPS
    to_light = _light_table(tags.transfer)[:: 257 if bgr.dtype == np.uint8 else 1].copy()
    shown = np.empty(bgr.shape, np.uint8)
    rows = max(1, _STRIP_PIXELS // bgr.shape[1])
    for top in range(0, len(bgr), rows):
        light = to_light.take(bgr[top : top + rows])
        if tags.transfer == _HLG:  # It stores the scene's light, to which a screen adds contrast.
            luminance = cv2.transform(light, source[1:2])
            gain = luminance ** (_HLG_GAMMA - 1) * (_HLG_NITS / _WHITE_NITS)
            light *= cv2.cvtColor(gain, cv2.COLOR_GRAY2BGR)
        levels = cv2.transform(light, gamut).clip(0, _LEVELS - 1).astype(np.uint16)
        shown[top : top + rows] = _screen_table(tags.is_hdr).take(levels)
    return shown


@cache
def _to_xyz(primaries: int) -> np.ndarray:
    """The matrix from linear BGR to CIE XYZ."""
    x, y = np.transpose([*_PRIMARIES[primaries], _D65])
    xyz = np.array([x, y, 1 - x - y]) / y
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])


@cache
def _light_table(transfer: int) -> np.ndarray:
    """For each 16-bit value, linear light: white is 1, or for HLG the scene's brightest."""
    signal = np.linspace(0, 1, _LEVELS)
    if transfer == _PQ:
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        light = ratio ** (8192 / 1305) * _PQ_NITS / _WHITE_NITS
    elif transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, upper)
    else:
        light = signal**_SCREEN_GAMMA
    return light.astype(np.float32)


@cache
def _screen_table(roll_off: bool) -> np.ndarray:
    """For each level of linear light, the 8-bit value that shows it."""
    light = np.arange(_LEVELS) / _STEPS
    if roll_off:
        excess = np.maximum(light - _KNEE, 0)
        light = np.minimum(light, _KNEE) + excess / (1 + excess / (1 - _KNEE))
    return np.round(255 * np.minimum(light, 1) ** (1 / _SCREEN_GAMMA)).astype(np.uint8)
