"""A simple 3D head, posed at random and painted with its exact landmarks."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

IMAGE_SIZE = 128

_SHIFT = 4  # OpenCV draws between pixels from coordinates with this many fractional bits.
_MIRROR = np.array([-1.0, 1.0, 1.0])


def draw_face(rng: np.random.Generator, yaw: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a BGR image and its ``(106, 2)`` points in LaPa's order.

    Args:
        yaw: Degrees toward the image's right, from -45 to 90. Past 60 only the near eye is drawn.
    """
    head = _Head(rng, np.radians(yaw))
    return _paint(rng, head, profile=yaw > 60), head.points


class _Head:
    """Head coordinates: x to the image's right, y down, z to the camera; half a face wide is 1."""

    def __init__(self, rng: np.random.Generator, yaw: float) -> None:
        self.width = rng.uniform(0.88, 1.08)
        self.chin = rng.uniform(1.3, 1.55)
        self.mouth = rng.uniform(0.68, 0.8)
        pitch, roll = np.radians(rng.uniform((-10, -18), (10, 18)))
        rotation = _turn((0, 0, roll)) @ _turn((pitch, 0, 0)) @ _turn((0, yaw, 0))
        self.scale = IMAGE_SIZE * rng.uniform(0.23, 0.28)
        self._camera = self.scale * rotation[:2].T
        middle = np.array([0, 0.35, 0.45]) @ self._camera
        self._origin = IMAGE_SIZE * rng.uniform(0.46, 0.54, 2) - middle

        brow, eye = self._brow(rng), self._eye(rng)
        other_brow = brow[[4, 3, 2, 1, 0, 8, 7, 6, 5]] * _MIRROR
        other_eye = eye[[4, 3, 2, 1, 0, 7, 6, 5, 8]] * _MIRROR
        parts = self._jaw(rng, yaw), brow, other_brow, self._nose(rng), eye, other_eye
        self.points = self.project(np.vstack([*parts, self._lips(rng), eye[8], other_eye[8]]))

    def project(self, points: np.ndarray | Sequence[Sequence[float]]) -> np.ndarray:
        return np.asarray(points) @ self._camera + self._origin

    def on_face(self, x: np.ndarray, y: np.ndarray, lift: np.ndarray | float = 0.0) -> np.ndarray:
        """Place points on the face's surface, or ``lift`` in front of it."""
        return np.column_stack([x, y, 0.95 * np.sqrt(1 - (x / self.width) ** 2) + lift])

    def _jaw(self, rng: np.random.Generator, yaw: float) -> np.ndarray:
        angle = np.linspace(-np.pi / 2, np.pi / 2, 33)
        drop = np.cos(angle).clip(0)
        x = self.width * np.sin(angle) * (1 - rng.uniform(0, 0.2) * drop**2)
        y = (self.chin + 0.1) * drop ** rng.uniform(0.85, 1.05) - 0.1
        z = 0.95 * drop**6 - 0.2
        # The far half is hidden by the cheek, so its points slide forward onto the silhouette.
        bulge = (0.8 - z) * (x * yaw > 0)
        slide = np.arctan2(bulge * abs(np.sin(yaw)), np.abs(x) * np.cos(yaw) + 1e-6)
        slide *= np.abs(x) > 1e-6
        return np.column_stack([x * np.cos(slide), y, z + bulge * np.sin(slide)])

    def _brow(self, rng: np.random.Generator) -> np.ndarray:
        along = np.array([0, 0.25, 0.5, 0.75, 1, 1, 0.75, 0.5, 0.25])
        y = rng.uniform(-0.54, -0.42) - rng.uniform(0.03, 0.12) * np.sin(np.pi * along)
        y += rng.uniform(-0.06, 0.06) * along
        y[5:] += rng.uniform(0.06, 0.11)
        return self.on_face(self.width * (0.58 * along - 0.74), y)

    def _eye(self, rng: np.random.Generator) -> np.ndarray:
        across = np.array([-1, -0.55, 0, 0.55, 1, 0.55, 0, -0.55, 0])
        lid = np.array([0, -0.8, -1, -0.8, 0, 0.6, 0.75, 0.6, -0.1])
        x = self.width * (rng.uniform(0.17, 0.21) * across - rng.uniform(0.4, 0.46))
        return self.on_face(x, rng.uniform(0.06, 0.12) * lid - 0.2, -0.06)

    def _nose(self, rng: np.random.Generator) -> np.ndarray:
        width, height, base = rng.uniform((0.19, 0.24, 0.38), (0.27, 0.38, 0.48))
        along = np.linspace(0, 1, 4)
        bridge = self.on_face(np.zeros(4), (base + 0.1) * along - 0.22, height * along)
        x = width * np.array([-0.45, -0.75, -1, -0.8, -0.45])
        y = np.array([-0.15, base - 0.27, base - 0.1, base - 0.03, base - 0.01])
        wing = self.on_face(x, y, np.array([-0.02, 0, 0, 0.03, 0.08]))
        return np.vstack([bridge, wing, [0, base + 0.02, 1.05], wing[::-1] * _MIRROR])

    def _lips(self, rng: np.random.Generator) -> np.ndarray:
        width, smile, fullness = rng.uniform((0.3, -0.04, 0.07), (0.44, 0.13, 0.13))
        gap = max(rng.uniform(-0.1, 0.2), 0.015)
        outer = [-1, -0.62, -0.25, 0, 0.25, 0.62, 1, 0.65, 0.3, 0, -0.3, -0.65]
        across = np.array([*outer, -0.85, -0.3, 0, 0.3, 0.85, 0.3, 0, -0.3])
        flesh = np.array([0, -0.7, -1, -0.8, -1, -0.7, 0, 0.85, 1.15, 1.2, 1.15, 0.85, *[0] * 8])
        opening = np.array([*[0] * 7, 0.65, 0.95, 1, 0.95, 0.65, *[0] * 5, 0.95, 1, 0.95])
        y = self.mouth - smile * across**2 + fullness * flesh + gap * opening
        return self.on_face(width * across, y, 0.08 * np.abs(flesh) - 0.16 * across**2)


def _turn(vector: tuple[float, float, float]) -> np.ndarray:
    return cv2.Rodrigues(np.array(vector, dtype=np.float64))[0]


def _paint(rng: np.random.Generator, head: _Head, profile: bool) -> np.ndarray:
    backdrop = rng.normal(rng.uniform(40, 220, 3), 35, (4, 4, 3)).clip(0, 255).astype(np.uint8)
    image = cv2.resize(backdrop, (IMAGE_SIZE, IMAGE_SIZE), interpolation=cv2.INTER_CUBIC)
    tone = rng.uniform()
    skin = tone * np.array([190, 210, 245]) + (1 - tone) * np.array([70, 100, 145])
    hair = rng.uniform(0.1, 0.6) * skin * (0.6, 0.75, 0.9)
    _paint_head(image, head, skin, hair, clothes=rng.uniform(20, 230, 3))

    points, iris = head.points, rng.uniform(15, 110, 3)
    for brow, eye in ((33, 66),) if profile else ((33, 66), (42, 75)):
        _fill(image, points[brow : brow + 9], 0.7 * hair)
        _fill(image, points[eye : eye + 8], (240, 240, 240))
        _disc(image, points[eye + 8], 0.075 * head.scale, iris)
        _disc(image, points[eye + 8], 0.035 * head.scale, (10, 10, 10))
        _line(image, points[eye : eye + 5], 0.3 * skin)

    _fill(image, _hull(points[51:66]), 0.9 * skin)
    _line(image, points[51:55], np.minimum(1.12 * skin, 255))
    _line(image, points[56:61] if profile else points[56:65], 0.6 * skin)
    for nostril in (59,) if profile else (59, 61):
        _disc(image, points[nostril], 0.035 * head.scale, 0.35 * skin)

    outer, inner = points[84:96], points[96:104]
    if profile:
        outer, inner = outer[[0, 1, 2, 3, 9, 10, 11]], inner[[0, 1, 2, 6, 7]]
    _fill(image, outer, skin * rng.uniform((0.5, 0.42, 0.75), (0.7, 0.6, 0.9)))
    _fill(image, inner, (35, 25, 60))

    light = rng.uniform(200, 255, (2, 2, 1)).repeat(3, axis=2).astype(np.uint8)
    return cv2.multiply(image, cv2.resize(light, (IMAGE_SIZE, IMAGE_SIZE)), scale=1 / 235)


def _paint_head(
    image: np.ndarray, head: _Head, skin: np.ndarray, hair: np.ndarray, clothes: np.ndarray
) -> None:
    around = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = np.column_stack([np.cos(around), np.zeros(24), np.sin(around)])
    neck = np.vstack([0.55 * ring + (0, y, -0.25) for y in (0.3, 2.2)])
    body = np.vstack([ring * (r, 0, 0.7) + (0, y, -0.25) for r, y in ((0.8, 1.85), (2.4, 3))])
    _fill(image, _hull(head.project(neck)), 0.72 * skin)
    _fill(image, _hull(head.project(body)), clothes)
    _disc(image, head.project([(0, -0.42, -0.15)])[0], 1.17 * head.scale, hair)
    for side in (-1, 1):
        _disc(image, head.project([(side * head.width, 0.1, -0.3)])[0], 0.17 * head.scale, skin)

    x = head.width * np.sin(np.linspace(-1.25, 1.25, 9))
    hairline = head.on_face(0.88 * x, 0.4 * x**2 - 1.1, -0.15)
    middle = [(0, -0.55, 0.97), (0, head.mouth, 0.97), (0, head.chin - 0.15, 0.9)]
    outline = _hull(np.vstack([head.points[:51], head.project(np.vstack([hairline, middle]))]))
    _fill(image, outline, skin)
    _line(image, head.points[:17], 0.7 * skin)
    _line(image, outline, 0.7 * skin, closed=True)


def _hull(points: np.ndarray) -> np.ndarray:
    return cv2.convexHull(points.astype(np.float32))[:, 0]


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.rint(points * 2**_SHIFT).astype(np.int32)


def _fill(image: np.ndarray, points: np.ndarray, colour: np.ndarray | Sequence[float]) -> None:
    cv2.fillPoly(image, [_fixed(points)], [*map(float, colour)], cv2.LINE_AA, _SHIFT)


def _line(image: np.ndarray, points: np.ndarray, colour: np.ndarray, closed: bool = False) -> None:
    cv2.polylines(image, [_fixed(points)], closed, colour.tolist(), 1, cv2.LINE_AA, _SHIFT)


def _disc(
    image: np.ndarray, centre: np.ndarray, radius: float, colour: np.ndarray | Sequence[float]
) -> None:
    size = round(radius * 2**_SHIFT)
    cv2.circle(image, _fixed(centre).tolist(), size, [*map(float, colour)], -1, cv2.LINE_AA, _SHIFT)
