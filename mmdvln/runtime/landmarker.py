"""Images in, faces out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from mmdvln.geometry import Placement
from mmdvln.media import as_bgr
from mmdvln.runtime.boxes import FindBoxes, placements
from mmdvln.runtime.channels import check_order
from mmdvln.runtime.detection.detector import Detector
from mmdvln.runtime.detection.finding import Finder
from mmdvln.runtime.face import Face
from mmdvln.runtime.head.placing import FIELD_OF_VIEW
from mmdvln.runtime.locator import Locator
from mmdvln.runtime.metadata import ModelInfo
from mmdvln.runtime.model import DEFAULT_MODEL, Model, Provider
from mmdvln.runtime.refining import fit_boxes

Boxes = Sequence[ArrayLike | None] | None


class Landmarker:
    """Finds faces and their landmarks. Threads may share one, and it can be pickled.

    Args:
        model: ``"open"``, the research-only ``"fast"`` or ``"accurate"``, or an exported file.
        threads: How many threads one call may use in the networks; 0 for every core.
        provider: An ONNX Runtime provider's name, or its name and options.
        threshold: The lowest ``detector_score`` of a face, from 0.2 to 1.
        min_face: The smallest face to look for, in pixels; halving it takes four times as long.
            By default it suits the image.
        max_faces: How many detected faces to keep, the largest first.
        detector: In place of our own detector: a YuNet ONNX file, or any callable from an
            array in the order of ``channels`` to ``(x0, y0, x1, y1[, score])`` for each face.
        channels: The order of the arrays that it is given, ``"bgr"`` or ``"rgb"``.
        check_channels: With a YuNet file, whether to warn of an array in the other order.
        field_of_view: The camera's, from the image's top to its bottom, in degrees. It affects a
            face's ``transform`` and ``gaze``.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        threads: int = 1,
        provider: Provider | None = None,
        threshold: float = 0.6,
        min_face: float | None = None,
        max_faces: int | None = None,
        detector: str | os.PathLike[str] | FindBoxes | None = None,
        channels: str = "bgr",
        check_channels: bool = True,
        field_of_view: float = FIELD_OF_VIEW,
    ) -> None:
        if not 1 <= field_of_view <= 150:
            raise ValueError(f"field_of_view must be from 1 to 150 degrees; got {field_of_view!r}")
        self.field_of_view = field_of_view
        self.channels = str(channels).lower()
        if self.channels not in ("bgr", "rgb"):
            raise ValueError(f"channels must be 'bgr' or 'rgb'; got {channels!r}")
        self._own = detector if callable(detector) else None
        path = None if callable(detector) else detector
        self.detector = Detector(path, threshold, min_face, max_faces, threads)
        self.check_channels = check_channels and self.detector.is_yunet
        self._model = Model(model, threads, provider)
        self._locators: dict[str | None, Locator] = {}

    @property
    def info(self) -> ModelInfo:
        """The model's markups, preprocessing and licence."""
        return self._model.info

    @property
    def markups(self) -> list[str]:
        """The names of the markups that the model can return."""
        return [markup.name for markup in self.info.markups]

    def locator(self, markup: str | None = None) -> Locator:
        """What runs the network for one markup."""
        if markup not in self._locators:
            self._locators[markup] = Locator(self._model, markup, self.field_of_view)
        return self._locators[markup]

    def finder(self, markup: str | None = None) -> Finder:
        """What detects faces and fits them in one markup."""
        return Finder(self.locator(markup), self.detector, self._own, self.channels)

    def __call__(
        self,
        image: Any,
        boxes: ArrayLike | None = None,
        markup: str | None = None,
        refine: bool | None = None,
    ) -> list[Face]:
        """Find the faces of one image.

        Args:
            image: A path, bytes, an open file, a PIL image, or a grey or colour array.
            boxes: ``(x0, y0, x1, y1)`` for each face, best tight around its landmarks. Without them
                the detector looks. For a hand, a body or an animal they are required, and are the
                boxes that MMPose would take.
            markup: The markup to return; the model's default one if ``None``.
            refine: Whether to crop again around each fit: by default where it is poor or
                disagrees with its box, with ``True`` always, and with ``False`` never.
                It changes nothing for a markup that is not of faces.

        Returns:
            A face for each box in their order, or the detected faces, the largest first.

        Warns:
            RejectedFitsWarning: If the detector saw faces, and a model other than the shipped ones
                fitted none of them well enough.
        """
        return self._run((image,), (boxes,), markup, refine, False)[0]

    @overload
    def batch(
        self,
        images: Iterable[Any],
        boxes: Boxes = None,
        markup: str | None = None,
        refine: bool | None = None,
    ) -> list[list[Face]]: ...

    @overload
    def batch(
        self,
        images: Iterable[Any],
        boxes: Boxes = None,
        markup: str | None = None,
        refine: bool | None = None,
        *,
        return_exceptions: Literal[True],
    ) -> list[list[Face] | Exception]: ...

    def batch(
        self,
        images: Iterable[Any],
        boxes: Boxes = None,
        markup: str | None = None,
        refine: bool | None = None,
        *,
        return_exceptions: bool = False,
    ) -> list[Any]:
        """Like a call for each of ``images``, with one ``markup`` and ``refine``, but batched.

        Args:
            boxes: For each image, its boxes or ``None``. Those with boxes are in memory at once.
            return_exceptions: Go on past a bad image or box, and put its error in place of its
                faces.
        """
        if isinstance(images, str | os.PathLike | bytes):
            raise TypeError(
                f"images is a list of images; for one, call with {images!r:.80} directly"
            )
        if boxes is not None:
            images = list(images)
            if len(boxes) != len(images):
                raise ValueError(f"boxes has {len(boxes)} entries for {len(images)} images")
        return self._run(images, boxes, markup, refine, return_exceptions)

    def _run(
        self,
        images: Iterable[Any],
        boxes: Boxes,
        markup: str | None,
        refine: bool | None,
        go_on: bool,
    ) -> list[Any]:
        locator = self.locator(markup)
        query = locator.query
        results: list[Any] = []
        boxed: list[tuple[list[Face], np.ndarray, Placement, Placement]] = []
        for index, source in enumerate(images):
            given = None if boxes is None else boxes[index]
            faces: list[Face] = []
            try:
                image = as_bgr(source, self.channels)
                if given is None:
                    found = self.finder(markup)(image)
                    faces += [Face.of(query, one.estimate, one.score) for one in found]
                    if self.check_channels and isinstance(source, np.ndarray):
                        check_order(image, [one.place for one in found], self.channels)
                else:
                    rough = placements(given, image, query.cropper)
                    fit = None if refine else query.box_fit
                    places = placements(given, image, query.cropper, fit) if fit else rough
                    boxed += [(faces, image, *pair) for pair in zip(rough, places, strict=True)]
            except (ValueError, TypeError) as error:
                if not go_on:
                    raise
                results.append(error)
                continue
            results.append(faces)
        if boxed:
            lists, arrays, starts, crops = zip(*boxed, strict=True)
            estimates = fit_boxes(locator, arrays, starts, crops, refine)
            for faces, estimate in zip(lists, estimates, strict=True):
                faces.append(Face.of(query, estimate))
        return results

    def __repr__(self) -> str:
        return f"Landmarker({self.info.name!r}, markups={self.markups})"
