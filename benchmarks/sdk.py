"""MMDeploy's SDK beside PyTorch on 300-W, for a folder that ``--dump-info`` wrote for ibug68."""

from __future__ import annotations

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
from mmdeploy_runtime import PoseDetector
from mmpose.apis import inference_topdown, init_model

from mmdvln.deploy.sdk import _DARKER
from mmdvln.geometry import tight_box
from mmdvln.labels import read_faces
from mmdvln.media import read_image


def with_black_left_in(folder: Path) -> Any:
    """The same detector, with crops that the graph does not know for the SDK's."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(shutil.copytree(folder, Path(scratch, "model")), "pipeline.json")
        pipeline = json.loads(path.read_text(encoding="utf-8"))
        for step in pipeline["pipeline"]["tasks"][0]["transforms"]:
            if step["type"] == "Normalize":
                step["mean"] = [mean - _DARKER for mean in step["mean"]]
        path.write_text(json.dumps(pipeline), encoding="utf-8")
        return PoseDetector(str(path.parent), "cpu")


def compare(model: Any, detectors: list[Any], image: np.ndarray, truth: np.ndarray) -> list[float]:
    """PyTorch's NME and each detector's, then the first's distance and shift from PyTorch."""
    box = tight_box(truth)[None]
    sample = inference_topdown(model, image, box)[0]
    found = [sample.pred_instances.keypoints[0], *(d(image, box)[0, :, :2] for d in detectors)]
    eyes = np.linalg.norm(truth[36] - truth[45])
    errors = [100 * np.linalg.norm(points - truth, axis=1).mean() / eyes for points in found]
    shifts = (found[1] - found[0]) * sample.input_size / sample.input_scale
    return [*errors, np.linalg.norm(shifts, axis=1).mean(), *shifts.mean(0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", default="data/300w")
    options = parser.parse_args()
    source = json.loads((options.folder / "detail.json").read_text(encoding="utf-8"))["codebase"]
    model = init_model(source["config"], source["pth"], device="cpu")
    detectors = [PoseDetector(str(options.folder), "cpu"), with_black_left_in(options.folder)]

    whole, cut = [], []
    for face in read_faces(options.data, split="test")[::5]:
        image = read_image(face.image)
        x0, y0, x1, y1 = tight_box(face.points).clip(0).astype(int)
        part = image[y0 : y1 + 1, x0 : x1 + 1].copy()
        whole.append(compare(model, detectors, image, face.points))
        cut.append(compare(model, detectors, part, face.points - (x0, y0)))
    print(f"{len(whole)} faces: NME of PyTorch, the SDK, the SDK with black; distance; shift x, y")
    for name, rows in (("As they are", whole), ("Cut to the box", cut)):
        print(f"{name:16}", *(f"{value:6.2f}" for value in np.mean(rows, 0)))


if __name__ == "__main__":
    main()
