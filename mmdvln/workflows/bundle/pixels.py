"""Halving, resizing and cropping 8-bit (H, W, 3) images, with OpenCV's own rounding."""

from __future__ import annotations

import numpy as np

from mmdvln.workflows.bundle.placing import hypot
from mmdvln.workflows.bundle.tracing import Value, arange, constant, join, loop, op, stack

MOST_HALVINGS = 20
_RESIZE_STEPS = 256  # INTER_LINEAR_EXACT's positions between two pixels
_WARP_STEPS, _WARP_FINE_STEPS = 32, 1024  # warpAffine's, and those that it first computes in


def halved(image: Value) -> Value:
    """``cv2.INTER_AREA`` at a half. It drops an odd last pixel."""
    rows, columns = image.length(0) / 2, image.length(1) / 2
    pairs = image.cut([0, 0], [2 * rows, 2 * columns], [0, 1]).reshape(rows, 2, columns, 6)
    add_pair = np.vstack([np.eye(3)] * 2)
    upper, lower = (op("MatMulInteger", pairs.take(i, 1), add_pair, dtype=np.int32) for i in (0, 1))
    return ((upper + lower + 2).to(np.float32) * 0.25).to(np.uint8)


def resized(image: Value, rows: Value, columns: Value) -> Value:
    """``cv2.INTER_LINEAR_EXACT``, to sizes that are given as doubles."""
    above, below, share = _taps(image.length(0), rows)
    upper, lower = (image.take(index).to(np.float32) for index in (above, below))
    # Each column becomes a block of memory, so that gathering and weighing them is fast.
    turned = (upper + (lower - upper) * share).transpose(1, 0, 2)
    before, after, share = _taps(image.length(1), columns)
    left, right = turned.take(before), turned.take(after)
    return (left + (right - left) * share + 0.5).to(np.uint8).transpose(1, 0, 2)


def crop(image: Value, matrix: Value, size: tuple[int, int], plain: bool = False) -> Value:
    """``geometry.crop``, as (3, H, W) floats. A ``plain`` one is ``TopdownAffine``'s."""
    linear, origin = matrix.cut([0], [2], [1]), matrix.take(2, 1)
    step = hypot(linear.take(0).take(0), linear.take(1).take(0)) * (not plain)
    factors = 2 ** np.arange(MOST_HALVINGS + 1)
    halvings = ((step >= factors[1:]).to(np.float64) @ np.ones(MOST_HALVINGS)).to(np.int64)
    factor, limits = constant(factors, np.int64).take(halvings), _size(image)

    reach = linear * list(size)
    low, high = ((origin + op(kind, reach, 0) @ [1, 1]).to(np.int64) for kind in ("Min", "Max"))
    start, stop = op("Max", low - factor, 0), op("Min", high + 2 * factor, limits)
    stop -= (stop - start) % factor
    inside = (~(stop <= start).any()).to(np.int64)  # If not, the whole image is used as it is.
    start, stop = start * inside, limits + (stop - limits) * inside
    region = op("Slice", image, start, stop, constant([1, 0], np.int64))
    (region,) = loop(lambda _, part: (True, halved(part)), [region], halvings * inside)

    shrink = (1 + (factor - 1) * inside).to(np.float64)
    origin = (origin - start.to(np.float64) - (shrink - 1) / 2) / shrink
    return _warped(region, linear / shrink, origin, size, plain)


def _taps(length: Value, wanted: Value) -> tuple[Value, Value, Value]:
    """For each new pixel, the two old ones that it lies between, and the second one's share."""
    old = length.to(np.float64)
    places = (arange(wanted.to(np.int64)).to(np.float64) + 0.5) * (1 / (wanted / old)) - 0.5
    places = op("Min", op("Max", places, 0), old - 1)
    first = places.to(np.int64)
    share = op("Round", (places - first.to(np.float64)) * _RESIZE_STEPS) / _RESIZE_STEPS
    return first, op("Min", first + 1, length - 1), share.to(np.float32).reshape(-1, 1, 1)


def _warped(
    image: Value, linear: Value, origin: Value, size: tuple[int, int], black: bool
) -> Value:
    """``cv2.warpAffine``. Past the image's edge it is black, or else the edge's pixels repeat."""
    width, height = size
    across = linear.take(0, 1).reshape(2, 1, 1) * np.arange(width)
    down = linear.take(1, 1).reshape(2, 1, 1) * np.arange(height)[:, None] + origin.reshape(2, 1, 1)
    across, down = (op("Round", one * _WARP_FINE_STEPS).to(np.float32) for one in (across, down))
    steps = op("Floor", (across + down) * (_WARP_STEPS / _WARP_FINE_STEPS) + 0.5)
    places = steps.reshape(2, 1, -1) / _WARP_STEPS
    first = op("Floor", places)
    taps = first + [[0], [1]]  # (x or y, before or after, pixels)
    shares = 1 - abs(taps - places)
    last = (_size(image) - 1).to(np.float32).reshape(2, 1, 1)
    within = op("Min", op("Max", taps, 0), last)
    if black:
        shares *= op("Equal", within, taps).to(np.float32)
    x, y = (within.take(axis).to(np.int32) for axis in (0, 1))
    indices = (y * image.length(1).to(np.int32)).expand(1) + x
    weights = (shares.take(1).expand(1) * shares.take(0)).reshape(4, -1)
    levels = image.reshape(-1, 3).take(indices.reshape(-1)).to(np.float32).transpose(1, 0)
    summed = np.ones((1, 4)) @ (levels.reshape(3, 4, -1) * weights)
    return op("Floor", summed + 0.5).reshape(3, height, width)


def padded(image: Value, multiple: int) -> Value:
    """With black at the right and below, until its sides are multiples."""
    extra = -stack(image.length(0), image.length(1)) % multiple
    return op("Pad", image, join([0, 0, 0], extra, [0]))


def _size(image: Value) -> Value:
    return stack(image.length(1), image.length(0))
