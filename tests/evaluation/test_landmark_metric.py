import json

import numpy as np
import pytest
from mmpose.registry import METRICS

from mmdvln.evaluation import LandmarkMetric
from mmdvln.media import read_image, write_image
from mmdvln.scoring.errors_file import read_errors
from mmdvln.scoring.sheet import TILE
from tests.evaluation.samples import evaluate, off_by, sample, shape


@pytest.fixture
def mixed():
    return [
        off_by(0.01, subset="common"),
        off_by(0.02, "cfp30", dataset="cfp"),
        off_by(0.03, seed=1, subset="common"),
        off_by(0.08, seed=2, subset="challenging"),
        off_by(0.10, "cfp30", seed=1, dataset="cfp"),
    ]


@pytest.fixture
def log(monkeypatch):
    lines = []
    monkeypatch.setattr(
        "mmdvln.evaluation.landmark_metric.print_log", lambda text, *_: lines.append(text)
    )
    return lines


def test_reports_each_dataset_and_subset(mixed):
    metrics = evaluate(METRICS.build({"type": "LandmarkMetric"}), mixed)
    assert metrics["300w/box_diagonal"] == pytest.approx(0.04)
    assert metrics["300w/common/box_diagonal"] == pytest.approx(0.02)
    assert metrics["300w/challenging/box_diagonal"] == pytest.approx(0.08)
    assert metrics["cfp/box_diagonal"] == pytest.approx(0.06)
    assert metrics["mean/box_diagonal"] == pytest.approx(0.05)
    assert metrics["300w/inner_inter_pupil"] == pytest.approx(metrics["300w/inter_pupil"])
    assert all(type(value) is float for value in metrics.values())


def test_profiles_have_no_eye_norms_and_fail_by_their_box(mixed):
    metrics = evaluate(LandmarkMetric(), mixed)
    assert not [key for key in metrics if key.startswith("cfp/") and "inter" in key]
    assert metrics["cfp/failure_rate"] == 0.5
    assert metrics["cfp/auc"] == pytest.approx((1 - 0.02 / 0.05) / 2)


def test_auc_is_over_the_eye_corners_only_when_every_face_has_them():
    truth = shape()
    one = sample(truth, truth + (0.04 * np.linalg.norm(truth[36] - truth[45]), 0))
    assert evaluate(LandmarkMetric(), [one])["300w/auc"] == pytest.approx(0.5)

    turned = truth.copy()
    turned[36] = np.nan
    metrics = evaluate(LandmarkMetric(), [one, sample(turned, truth)])
    assert metrics["300w/inter_ocular"] == pytest.approx(0.04)
    assert metrics["300w/auc"] == pytest.approx(1 - metrics["300w/box_diagonal"] / 0.05)


def test_agrees_with_mmpose_nme():
    rng, samples = np.random.default_rng(0), []
    for seed in range(8):
        truth = shape(seed=seed)
        predicted = truth + rng.normal(size=truth.shape)
        # NME pools all points and ours averages faces: equal when each has as many labelled.
        truth[rng.choice(30, 5, replace=False)] = np.nan
        samples.append(sample(truth, predicted))
    theirs = METRICS.build(
        dict(type="NME", norm_mode="keypoint_distance", keypoint_indices=[36, 45])
    )
    theirs.dataset_meta = {"dataset_name": "300w", "keypoint_id2name": dict.fromkeys(range(68))}
    ours = evaluate(LandmarkMetric(), samples)["300w/inter_ocular"]
    assert ours == pytest.approx(evaluate(theirs, samples)["NME"], rel=1e-5)


def test_mean_shape_is_placed_in_the_box_that_the_model_got():
    samples = [off_by(0.3), off_by(0.3)]
    assert evaluate(LandmarkMetric(), samples)["300w/mean_shape_box_diagonal"] == pytest.approx(0)
    samples[0].gt_instances.bboxes += (10, 0, 10, 0)
    metrics = evaluate(LandmarkMetric(), samples)
    assert metrics["300w/mean_shape_box_diagonal"] == pytest.approx(0.05)


def test_brief_keeps_the_headlines(mixed, log):
    assert set(evaluate(LandmarkMetric(brief=True), mixed)) == {
        *("300w/inter_pupil", "300w/box_diagonal", "300w/mean_shape_box_diagonal"),
        *("cfp/box_diagonal", "cfp/mean_shape_box_diagonal", "mean/box_diagonal"),
    }
    assert log == []


def test_logs_a_table(mixed, log):
    evaluate(LandmarkMetric(), mixed)
    row = log[0].splitlines()[-1].split()
    assert row[:6] == ["cfp", "2", "-", "-", "6.00", "-"]
    assert row[-4:] == ["30.00", "50.00", "5", "box_diagonal"]


def test_skips_faces_predicted_in_another_markup(log):
    other = sample(shape("merl68"), shape("cfp30"), "merl68", dataset="merl_rav")
    assert evaluate(LandmarkMetric(), [other]) == {}
    assert "merl_rav: the model predicts 30 points, and merl68 has 68" in log[0]
    metrics = evaluate(LandmarkMetric(), [other, off_by(0.02)])
    assert metrics["mean/box_diagonal"] == pytest.approx(0.02)


def test_one_name_with_two_markups_is_reported_apart():
    samples = [off_by(0.01, dataset="menpo"), off_by(0.03, "menpo39", dataset="menpo")]
    metrics = evaluate(LandmarkMetric(), samples)
    assert metrics["menpo_ibug68/box_diagonal"] == pytest.approx(0.01)
    assert metrics["menpo_menpo39/box_diagonal"] == pytest.approx(0.03)


def test_out_file_holds_every_face_even_when_brief(mixed, tmp_path):
    path = tmp_path / "new" / "errors.json"
    evaluate(LandmarkMetric(out_file=str(path), brief=True), mixed)
    run = read_errors(path)
    assert run["300w"].subsets == ["common", "common", "challenging"]
    assert run["cfp"].markup == "cfp30"
    np.testing.assert_allclose(run["cfp"].errors["box_diagonal"], [0.02, 0.1])
    assert np.isnan(run["cfp"].errors["inter_pupil"]).all()
    assert json.loads(path.read_text())["metrics"]["300w/common/box_diagonal"] == 0.02


def test_a_diverged_model_is_infinitely_wrong(tmp_path):
    write_image(tmp_path / "face.png", np.zeros((120, 100, 3), np.uint8))
    lost = sample(shape(), np.full((68, 2), np.nan), img_path=str(tmp_path / "face.png"))
    metric = LandmarkMetric(str(tmp_path / "errors.json"), str(tmp_path / "sheet.png"))
    metrics = evaluate(metric, [lost])
    assert (metrics["mean/box_diagonal"], metrics["300w/failure_rate"]) == (np.inf, 1)
    assert read_errors(tmp_path / "errors.json")["300w"].errors["box_diagonal"][0] == np.inf


@pytest.mark.parametrize(("worst", "expected"), [(False, [10, 40, 50]), (True, [20, 30, 50])])
def test_picture_shares_its_tiles_between_datasets(tmp_path, worst, expected):
    samples = []
    for shade, error in ((10, 0.01), (20, 0.04), (30, 0.03), (40, 0.02), (50, 0.01)):
        path = tmp_path / f"{shade}.png"
        write_image(path, np.full((120, 100, 3), shade, np.uint8))
        samples.append(off_by(error, img_path=str(path), dataset="b" if shade == 50 else "a"))
    sheet = tmp_path / "sheet.png"
    evaluate(LandmarkMetric(picture=str(sheet), picture_faces=3, worst=worst), samples)
    assert read_image(sheet)[0, ::TILE, 0].tolist() == expected


def test_picture_draws_a_prediction_on_its_pixel(tmp_path):
    truth, image = shape("mtfl5").round(), np.zeros((120, 100, 3), np.uint8)
    for x, y in truth.astype(int):
        image[y - 3 : y + 4, x - 3 : x + 4] = (200, 0, 0)
    write_image(tmp_path / "face.png", image)
    face = sample(truth, truth, "mtfl5", img_path=str(tmp_path / "face.png"))
    evaluate(LandmarkMetric(picture=str(tmp_path / "sheet.png")), [face])
    sheet = read_image(tmp_path / "sheet.png")
    x, y = ((truth[2] - (50, 60)) * TILE / (80 * 1.4) + (TILE - 1) / 2).round().astype(int)
    assert sheet[y, x, 1] > 200
    assert sheet[y - 5, x - 5].tolist() == [200, 0, 0]


@pytest.mark.parametrize(
    "options",
    [{"thresholds": []}, {"thresholds": [("nose", 0.1)]}, {"picture_faces": 0}],
)
def test_bad_options_fail_before_any_evaluation(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        LandmarkMetric(**options)


def test_a_sample_without_a_markup_says_how_to_get_one():
    face = off_by(0.01)
    del face.markup
    with pytest.raises(ValueError, match="face.png carries no markup.*PackFace"):
        evaluate(LandmarkMetric(), [face])
