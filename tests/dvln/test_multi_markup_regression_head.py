import numpy as np
import pytest
import torch
from mmpose.datasets import KeypointConverter
from mmpose.structures import PoseDataSample

from mmdvln.markups import get_markup
from mmdvln.models.heads.auxiliary import AuxiliaryLoss
from tests.models.samples import CODEC, SIZE, build, head, labelled

both_readouts = pytest.mark.parametrize("readout", ["linear", "spatial"])
COORDINATES_ONLY = dict(in_channels=8, map_weight=0, score_weight=0)


def test_it_agrees_with_stock_mmpose_on_a_union_markup():
    """The host can imitate DA-Net with one wide regressor and zero weights."""
    loss = dict(type="SmoothL1Loss", use_target_weight=True)
    # The host averages over all 35 points, and we over each markup's own.
    lambdas = dict(mtfl5=5 / 35, cfp30=30 / 35)
    ours = build(head(loss=loss, lambdas=lambdas, **COORDINATES_ONLY))
    stock = build(
        dict(type="RegressionHead", in_channels=8, num_joints=35, loss=loss, decoder=CODEC)
    )
    regressors = ours.regressors.values()
    with torch.no_grad():
        stock.fc.weight.copy_(0.1 * torch.cat([r.weight[:, :2] for r in regressors]).flatten(0, 1))
        stock.fc.bias.fill_(0.5)
    samples = [labelled(name) for name in ("mtfl5", "cfp30", "cfp30")]
    samples[1].gt_instance_labels.keypoint_weights[0, 4:9] = 0
    united = []
    for sample in samples:
        given, first = sample.gt_instance_labels, 0 if sample.markup.name == "mtfl5" else 5
        mapping = [(i, first + i) for i in range(sample.markup.num_points)]
        wide = KeypointConverter(35, mapping)(
            dict(
                keypoints=given.keypoint_labels.numpy(),
                keypoints_visible=given.keypoint_weights.numpy(),
            )
        )
        labels = type(given)(
            keypoint_labels=torch.tensor(wide["keypoints"], dtype=torch.float32),
            keypoint_weights=torch.tensor(wide["keypoints_visible"][..., 0], dtype=torch.float32),
        )
        united.append(PoseDataSample(gt_instance_labels=labels))
    mine = torch.randn(3, 8, requires_grad=True)
    theirs = mine.detach().clone().requires_grad_()

    torch.testing.assert_close(ours([mine], torch.arange(35))[0], stock([theirs]))
    value, expected = (
        sum(ours.loss([mine], samples).values()),
        stock.loss([theirs], united)["loss_kpt"],
    )
    torch.testing.assert_close(value, expected)
    (value + expected).backward()
    torch.testing.assert_close(mine.grad, theirs.grad, atol=1e-10, rtol=1e-4)
    gradient = torch.cat([r.weight.grad[:, :2] for r in regressors]).flatten(0, 1)
    torch.testing.assert_close(gradient, 0.1 * stock.fc.weight.grad, atol=1e-9, rtol=1e-4)


def test_the_default_loss_is_eq_1():
    model = build(head(lambdas=dict(cfp30=0.5), **COORDINATES_ONLY))
    for regressor in model.regressors.values():
        torch.nn.init.zeros_(regressor.weight)  # every point is predicted at 0.5
    near, far = torch.full((5, 2), 0.5), torch.full((30, 2), 0.5)
    near[0, 0], near[3, 1] = 0.8, 0.9
    far[7, 0] = 0.7
    losses = model.loss([torch.randn(2, 8)], [labelled("mtfl5", near), labelled("cfp30", far)])
    assert list(losses) == ["loss_mtfl5", "loss_cfp30"]
    # The norms are |(0.3, 0.4)| and |0.2|, and the batch has two faces.
    assert losses["loss_mtfl5"].item() == pytest.approx(0.5 / 2)
    assert losses["loss_cfp30"].item() == pytest.approx(0.5 * 0.2 / 2)


@both_readouts
@pytest.mark.parametrize(
    "loss", ["ShapeNormLoss", "PointDistanceLoss", "L1Loss", "SmoothL1Loss", "WingLoss"]
)
def test_a_sample_trains_only_the_labelled_points_of_its_own_markup(readout, loss):
    model = build(head(in_channels=8, readout=readout, loss=dict(type=loss)))
    sample = labelled("mtfl5", weights=torch.tensor([1.0, 1, 0, 1, 1]))
    sum(model.loss([torch.randn(1, 8, 4, 4)], [sample]).values()).backward()
    assert model.regressors.mtfl5.weight.grad.flatten(1).any(1).tolist() == [1, 1, 0, 1, 1]
    # Zeros and not None, or distributed training would stop at an unused parameter.
    assert model.regressors.cfp30.weight.grad.count_nonzero() == 0


@both_readouts
def test_the_loss_does_not_depend_on_how_a_batch_is_dealt(readout):
    model = build(head(in_channels=8, readout=readout))
    features = torch.randn(4, 8, 4, 4)
    samples = [labelled(name) for name in ("mtfl5", "mtfl5", "mtfl5", "cfp30")]
    whole, first, second = (
        sum(model.loss([features[part]], samples[part]).values())
        for part in (slice(4), slice(2), slice(2, 4))
    )
    torch.testing.assert_close(whole, (first + second) / 2)


@both_readouts
def test_labels_or_the_config_pick_the_markup(readout):
    model = build(head(in_channels=8, readout=readout))
    features, samples = [torch.randn(2, 8, 4, 4)], [labelled("mtfl5"), PoseDataSample()]
    model.test_cfg = dict(markup="cfp30")
    five, thirty = model.predict(features, samples)
    everything = SIZE * model(features, torch.arange(35))[0].detach().numpy()
    np.testing.assert_allclose(five.keypoints[0], everything[0, :5], atol=1e-4)
    np.testing.assert_allclose(thirty.keypoints[0], everything[1, 5:], atol=1e-4)
    model.test_cfg = dict(markup="wflw98")
    with pytest.raises(ValueError, match="no markup 'wflw98'; it has .*cfp30"):
        model.predict(features, samples)


def test_mirrored_points_come_back_about_the_arrays_own_pivot():
    model, features = build(head(["mtfl5"], in_channels=8)), [10 * torch.randn(1, 8)]
    plain, back = (SIZE * f(features, torch.arange(5))[0][0] for f in (model, model.read_mirrored))
    twins = plain[list(get_markup("mtfl5").flip)]
    torch.testing.assert_close(back, torch.stack([SIZE - 1 - twins[:, 0], twins[:, 1]], 1))


def test_a_markup_that_the_head_lacks_is_named():
    with pytest.raises(ValueError, match="faces in .*wflw98"):
        build(head(in_channels=8)).loss([torch.randn(1, 8)], [labelled("wflw98")])
    with pytest.raises(ValueError, match="lambdas names .*ibug"):
        build(head(in_channels=8, lambdas=dict(ibug=1)))


def test_the_eyes_loss_sees_a_lid_and_not_an_eye_that_is_off_as_a_whole():
    model = build(head(["ibug68"], eye_weight=1, **COORDINATES_ONLY))
    features = [torch.zeros(1, 8)]  # Every point is then at the crop's centre.

    def loss(moved, weights=None):
        points = torch.full((68, 2), 0.5)
        points[moved, 1] += 0.06
        return model.loss(features, [labelled("ibug68", points, weights)])["loss_eyes"].item()

    assert loss([8, *range(36, 42)]) == pytest.approx(0, abs=1e-6)
    # Two points lie 0.04 from that eye's centre and four 0.02, and the other eye is right.
    assert loss([37, 38]) == pytest.approx((2 * 0.04 + 4 * 0.02) / 12)
    assert loss([37], (torch.arange(68) != 37).float()) == pytest.approx(0, abs=1e-6)


def test_a_loss_of_ones_own_joins_eq_1_with_its_weights():
    class Worst(AuxiliaryLoss):
        name = "loss_worst"

        def measure(self, fit):
            return (fit.error * fit.labels.weights[..., None]).abs().max()

    own = dict(auxiliary_losses=[dict(type=Worst, loss_weight=2)], lambdas=dict(mtfl5=0.5))
    model, points = build(head(**own, **COORDINATES_ONLY)), torch.full((5, 2), 0.5)
    points[1, 0] = 0.8
    losses = model.loss([torch.zeros(1, 8)], [labelled("mtfl5", points)])
    assert losses["loss_worst"].item() == pytest.approx(2 * 0.5 * 0.3)


def test_a_key_that_no_part_knows_is_refused():
    with pytest.raises(TypeError, match="eye_wieght"):
        build(head(in_channels=8, eye_wieght=1))


def test_without_markups_it_takes_a_checkpoints_and_otherwise_asks_for_them():
    model = build(dict(head(in_channels=8), markups=None))
    with pytest.raises(ValueError, match="Name the head's markups"):
        model([torch.zeros(1, 8)])
    trained = build(head(in_channels=8))
    model.load_state_dict(trained.state_dict())
    features = [torch.randn(1, 8)]
    torch.testing.assert_close(
        model(features, torch.arange(35)), trained(features, torch.arange(35))
    )
