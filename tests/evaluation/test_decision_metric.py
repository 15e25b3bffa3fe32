import numpy as np
import pytest
from mmpose.registry import METRICS

from mmdvln.evaluation import DecisionMetric, LandmarkMetric
from tests.evaluation.samples import evaluate, off_by, sample, shape


def facing(side):
    """Eyes, nose and mouth corners, with the nose toward ``side``."""
    return np.array([[30, 30], [70, 30], [50 + 15 * side, 50], [35, 70], [65, 70]], float)


def decided(truth, side, use_mirrored=False, candidates=None, predicted=None, **meta):
    decision = {"side": side, "use_mirrored": use_mirrored}
    if candidates is not None:
        decision["candidates"] = candidates
    predicted = np.nan_to_num(truth) if predicted is None else predicted
    return sample(truth, predicted, "mtfl5", "set", decision, **meta)


def test_side_accuracy_by_subset():
    samples = [
        decided(facing(1), 1, subset="a"),
        decided(facing(-1), -1, subset="a", yaw=None),
        decided(facing(-1), -1, subset="b"),
        decided(facing(1), -1, subset="b"),
    ]
    assert evaluate(METRICS.build({"type": "DecisionMetric"}), samples) == {
        "set/side_accuracy": 0.75,
        "set/a/side_accuracy": 1.0,
        "set/b/side_accuracy": 0.5,
    }


def test_a_yaw_label_wins_and_frontal_faces_are_left_out():
    samples = [
        decided(facing(1), -1, yaw=-30),
        decided(facing(1), -1, yaw=0),
        decided(facing(0), 1),
    ]
    assert evaluate(DecisionMetric(), samples) == {"set/side_accuracy": 1.0}


def test_side_is_judged_when_the_model_predicts_another_markup():
    other = shape("cfp30")
    samples = [decided(facing(1), 1, candidates=[other, other], predicted=other)]
    assert evaluate([DecisionMetric(), LandmarkMetric()], samples) == {"set/side_accuracy": 1.0}


@pytest.mark.parametrize(
    ("plain", "mirrored", "use_mirrored", "right"),
    [(1, 5, False, 1), (1, 5, True, 0), (5, 1, True, 1), (5, 1, False, 0), (2, 2, True, 1)],
)
def test_decision_accuracy_is_for_the_closer_candidate(plain, mirrored, use_mirrored, right):
    truth = facing(1)
    face = decided(truth, 1, use_mirrored, [truth + plain, truth + mirrored])
    assert evaluate(DecisionMetric(), [face])["set/decision_accuracy"] == right


def test_unlabelled_points_do_not_decide():
    truth = facing(1)
    plain, mirrored = truth + 1, truth + 2
    plain[0], mirrored[0], truth[0] = 500, 0, np.nan
    face = decided(truth, 1, False, [plain, mirrored])
    assert evaluate(DecisionMetric(), [face])["set/decision_accuracy"] == 1


def test_a_model_that_decides_nothing_is_refused():
    with pytest.raises(ValueError, match="FlipArbiter"):
        evaluate(DecisionMetric(), [off_by(0.01)])
