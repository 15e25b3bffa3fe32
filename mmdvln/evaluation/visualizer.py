"""MMPose's visualizer for samples whose point counts differ."""

from __future__ import annotations

from typing import Any

import numpy as np
from mmcv.visualization import color_val
from mmengine.structures import InstanceData
from mmpose.registry import VISUALIZERS
from mmpose.structures import PoseDataSample
from mmpose.visualization import PoseLocalVisualizer

from mmdvln.geometry import tight_box
from mmdvln.markups import Markup
from mmdvln.markups.samples import carried_markup
from mmdvln.media.drawing import GREEN, draw_points


@VISUALIZERS.register_module()
class FaceVisualizer(PoseLocalVisualizer):
    """Draw each face by its own markup, where MMPose's visualizer fails on mixed point counts.

    Points are joined by lines if the sample carries the predicted markup.
    """

    _markup: Markup | None = None

    def add_datasample(
        self, name: str, image: np.ndarray, data_sample: PoseDataSample, *args: Any, **kwargs: Any
    ) -> np.ndarray:
        self._markup = None if data_sample.get("other_markup") else carried_markup(data_sample)
        return super().add_datasample(name, image, data_sample, *args, **kwargs)

    def _draw_instances_kpts(
        self,
        image: np.ndarray,
        instances: InstanceData,
        kpt_thr: float = 0.3,
        show_kpt_idx: bool = False,
        skeleton_style: str = "mmpose",
    ) -> np.ndarray:
        canvas = np.array(image, np.uint8, order="C")
        faces = np.asarray(instances.get("transformed_keypoints", instances.get("keypoints", ())))
        visible = np.asarray(instances.get("keypoints_visible", np.ones(faces.shape[:2])))
        # BadCaseAnalysisHook names one colour for the labels and another for the predictions.
        colour = color_val(self.link_color)[::-1] if isinstance(self.link_color, str) else GREEN
        numbered = []
        for face, shown in zip(faces, visible >= kpt_thr, strict=True):
            points = np.where(shown[:, None], face, np.nan)
            known = np.flatnonzero(np.isfinite(points).all(axis=1))
            if not len(known):
                continue
            markup = self._markup
            lines = markup.lines if markup and markup.num_points == len(points) else ()
            x0, y0, x1, y1 = tight_box(points[known]).tolist()
            size = min(max(x1 - x0, y1 - y0), max(canvas.shape))
            draw_points(canvas, points, lines, colour, max(size / 120, 0.6))
            numbered += [(str(index), points[index]) for index in known if show_kpt_idx]
        self.set_image(canvas)
        for text, position in numbered:
            self.draw_texts(text, position, font_sizes=9, colors=self.text_color)
        return self.get_image()
