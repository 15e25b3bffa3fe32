import numpy as np
import onnxruntime

from mmdvln.workflows.bundle.eyes import are_open
from mmdvln.workflows.bundle.fitting import Fit
from mmdvln.workflows.bundle.tracing import constant, trace
from tests.runtime.test_eyes import face_with

EYES = [list(range(42, 48)), list(range(36, 42))]


def test_the_graph_judges_eyes_as_a_face_does():
    def graph(points, scores):
        return {"open": (are_open(EYES, Fit(points, scores, None, None), constant(0.9)), [])}

    model = trace(graph, {"points": (np.float64, [68, 2]), "scores": (np.float64, [68])})
    session, rng = onnxruntime.InferenceSession(model.SerializeToString()), np.random.default_rng(0)
    states = set()
    for _ in range(200):
        scores = (*rng.uniform(0, 0.9, 2), 0.9)
        face = face_with(*rng.uniform(0, 0.3, 2), 0, rng.uniform(-90, 90), scores)
        feeds = {"points": face.points.astype(np.float64), "scores": face.scores}
        assert session.run(None, feeds)[0] == (face.eyes_closed is False)
        states.add(face.eyes_closed)
    assert states == {True, False, None}
