"""A tall model, and what MMPose answered with its weights. Never rewrite either."""

import json
from pathlib import Path

import numpy as np
import pytest

from mmdvln import Landmarker

HERE = Path(__file__).parent


@pytest.mark.parametrize("markup", ["aic", "mtfl5"])
def test_a_tall_model(markup):
    stored = json.loads((HERE / "v2/tall.json").read_bytes())
    find = Landmarker(HERE / "v2/tall.onnx")
    assert (find.info.input_size, find.info.not_faces) == ((32, 48), ("aic",))
    (face,) = find(HERE / "v1/pts/a.png", [stored["box"]], markup)
    assert np.ptp(face.points) > 1
    np.testing.assert_allclose(face.points, stored["points"][markup], 0, 2e-3)
