"""Turn heads further than they were photographed, by their labels' depth."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.transforms.randomness import sample_rng
from mmdvln.geometry import tight_box
from mmdvln.markups import Markup
from mmdvln.markups.samples import sample_markup

_CELLS = 64  # The depth map's resolution, across the face.
_BAND = 8  # Triangles that are drawn together, at one depth.
_RECEDING = 0.6  # How steeply the head goes on away from the camera, past the labelled surface.
_WIDER = 1.4  # The nose can swing out of a tight photo.
_WELL_TURNED, _PROFILE = 25.0, 88.0


@TRANSFORMS.register_module()
class TurnHead(BaseTransform):
    """Augment a face's yaw by rendering it turned further, as 3DDFA does (Zhu et al., 2016).

    It goes before the crop, and needs labels with depth in a markup with triangles and
    ``eye_corners``. A turned face loses its pseudo-labels, which have no depth.

    Args:
        prob: The probability for a face with 25 degrees of yaw or more; lower for a frontal one.
        degrees: The range of the added yaw.
    """

    def __init__(self, prob: float = 0.5, degrees: tuple[float, float] = (10.0, 40.0)) -> None:
        self.prob, self.degrees = prob, degrees

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rng, markup = sample_rng(results), sample_markup(results)
        if "depth" not in results or not markup.triangles or not markup.eye_corners:
            return results
        points, depth = results["keypoints"][0], results["depth"]
        right, left = markup.eye_corners
        yaw = math.degrees(
            math.atan2(depth[left] - depth[right], math.dist(points[left], points[right]))
        )
        if rng.random() >= self.prob * min(abs(yaw) / _WELL_TURNED, 1):
            return results
        angle = math.radians(min(rng.uniform(*self.degrees), max(_PROFILE - abs(yaw), 0)))
        sign = math.copysign(1, yaw)
        cos, sin = math.cos(angle), sign * math.sin(angle)
        axis, middle = float(points[:, 0].mean()), float(depth.mean())

        image = results["img"]
        surface = _depth_map(image.shape, points, depth, markup) - middle
        columns = _centres(surface.shape[1], image.shape[1])
        width = round(_WIDER * image.shape[1])
        centre = axis + (width - image.shape[1]) / 2
        landing = centre + (columns - axis) * cos - surface * sin
        results["img"] = _render(image, landing, int(sign), width)
        results["img_shape"] = results["img"].shape[:2]
        x, z = points[:, 0] - axis, depth - middle
        moved = np.column_stack([centre + x * cos - z * sin, points[:, 1]])
        # A box that was fitted to the points keeps its place among them.
        change = (tight_box(moved) - tight_box(points)).reshape(2, 2).mean(axis=0)
        results["bbox"] = results["bbox"] + np.tile(change, 2)
        for key in ("pseudo_labels", "pseudo_table", "turned_away"):
            results.pop(key, None)
        results["keypoints"], results["depth"] = moved[None], middle + x * sin + z * cos
        return results


def _depth_map(
    shape: tuple[int, ...], points: np.ndarray, depth: np.ndarray, markup: Markup
) -> np.ndarray:
    """A coarse grid's depths: the nearest triangle's, or receding from the nearest one."""
    cell = float(np.ptp(points, axis=0).max()) / _CELLS
    height, width = (max(round(side / cell), 2) for side in shape[:2])
    cells = (points + 0.5) * (width / shape[1], height / shape[0]) - 0.5
    triangles = _triangles(markup)
    depths = depth[triangles].mean(axis=1)
    order = np.argsort(-depths)
    surface = np.full((height, width), np.inf, np.float32)
    corners = np.round(16 * cells[triangles[order]]).astype(np.int32)
    for start in range(0, len(order), _BAND):
        band = slice(start, start + _BAND)
        cv2.fillPoly(surface, corners[band], (float(np.mean(depths[order[band]])),), shift=4)  # type: ignore[call-overload]
    empty = np.isinf(surface)
    if empty.all():
        return np.zeros_like(surface)
    distance, nearest = cv2.distanceTransformWithLabels(
        empty.astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    surface = surface[~empty][nearest - 1] + _RECEDING * cell * distance
    return cv2.GaussianBlur(surface, (0, 0), 0.8)


def _render(image: np.ndarray, landing: np.ndarray, sign: int, width: int) -> np.ndarray:
    """Move each cell along its row to its ``landing``. The side turned away from is in front."""
    columns = np.broadcast_to(_centres(landing.shape[1], image.shape[1]), landing.shape)
    ordered, sources = sign * landing[:, ::sign], columns[:, ::sign]
    reached = np.maximum.accumulate(ordered, axis=1)
    wanted = np.clip(sign * _centres(2 * landing.shape[1], width), reached[:, :1], reached[:, -1:])
    # With the rows far enough apart, one interpolation serves them all.
    apart, seen = np.arange(len(landing))[:, None] * (np.ptp(ordered) + 2), ordered >= reached
    x = np.interp(wanted + apart, (ordered + apart)[seen], sources[seen]).astype(np.float32)
    y = np.arange(len(image), dtype=np.float32)[:, None].repeat(width, axis=1)
    return cv2.remap(image, cv2.resize(x, (width, len(image))), y, cv2.INTER_LINEAR)


def _centres(cells: int, pixels: int) -> np.ndarray:
    return (np.arange(cells) + 0.5) * pixels / cells - 0.5


@cache
def _triangles(markup: Markup) -> np.ndarray:
    return np.array(markup.triangles)
