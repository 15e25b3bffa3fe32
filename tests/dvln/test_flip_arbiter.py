import numpy as np
import pytest
import torch
from mmengine.structures import InstanceData
from mmpose.structures import PoseDataSample

from mmdvln.datasets.targets import Targets
from mmdvln.dvln import FlipArbiter
from mmdvln.markups import get_markup
from tests.models.samples import BACKBONE, CODEC, SIZE, build, head, labelled

DA_NET = dict(backbone=BACKBONE, head=head(readout="spatial"))
own_or_shared = pytest.mark.parametrize("own", [BACKBONE, None], ids=["own", "shared"])


def arbiter(own=None, **options):
    decision = dict(type="CandidateDecisionHead")
    model = build(
        dict(type="FlipArbiter", decision=decision, decision_backbone=own, **DA_NET, **options)
    )
    for regressor in model.head.regressors.values():
        torch.nn.init.normal_(regressor.weight, std=5)
    return model


def choose(model, inputs):
    return model.choose(inputs, model.head, model.head.rows(model.head.markup()))


def evenly_split(model, inputs):
    """Move the decision's threshold so that it mirrors half of these crops."""
    logits = torch.logit(model.eval().mirror_chance(inputs))
    model.decision.fc.bias.data[1] -= logits.quantile(0.5).item()


@own_or_shared
@pytest.mark.parametrize("markup", ["mtfl5", "cfp30"])
def test_the_cheaper_forms_give_the_papers_answer_in_fewer_passes(own, markup):
    model, inputs = arbiter(own, test_cfg=dict(markup=markup)), torch.randn(8, 3, SIZE, SIZE)
    evenly_split(model, inputs)
    seen = []
    model.backbone.register_forward_hook(lambda _, args, out: seen.append(len(args[0])))
    cheap, cheap_passes = choose(model, inputs), sum(seen)
    model.test_cfg["form"] = "three_pass"
    paper = choose(model, inputs)

    assert (cheap_passes, sum(seen) - cheap_passes) == (8 if own else 12, 16)
    torch.testing.assert_close(cheap[:2], paper[:2])
    chosen = (paper.mirror_chance > 0.5).long()
    assert chosen.sum() == 4
    torch.testing.assert_close(paper.chosen[0], paper.candidates[torch.arange(8), chosen])


def test_a_markup_that_is_not_standardized_is_never_mirrored():
    model, inputs = arbiter(standardized=["cfp30"]), torch.randn(8, 3, SIZE, SIZE)
    evenly_split(model, inputs)
    torch.testing.assert_close(
        choose(model, inputs).chosen[0], model.head(model.extract_feat(inputs))[0]
    )


def test_eq_2_compares_the_norms_of_whole_shapes():
    truth = torch.zeros(2, 2, 2)
    plain = torch.tensor([[3.0, 0], [0, 4]]).expand(2, 2, 2)  # a norm of 5, and distances of 7
    mirrored = torch.tensor([[[4.9, 0], [0, 0]], [[5.1, 0], [0, 0]]])
    assert FlipArbiter.label(plain, mirrored, truth, torch.ones(2, 2)).tolist() == [True, False]


def test_the_label_names_the_closer_candidate_over_labelled_points():
    truth, weights = torch.zeros(3, 2, 2), torch.tensor([[1.0, 1], [1, 1], [1, 0]])
    plain, mirrored = truth + 0.2, truth + torch.tensor([0.1, 0.3, 0.1])[:, None, None]
    mirrored[2, 1] = 99
    labels = FlipArbiter.label(plain, mirrored, truth, weights)
    assert labels.tolist() == [True, False, True]


@own_or_shared
def test_the_loss_labels_the_very_crops_that_it_is_given(own):
    model, inputs = arbiter(own).eval(), torch.randn(4, 3, SIZE, SIZE)
    model.test_cfg["form"] = "three_pass"
    verdict, closer = choose(model, inputs), torch.tensor([0, 1, 1, 0])
    samples = [
        labelled("mtfl5", both[c]) for both, c in zip(verdict.candidates, closer, strict=True)
    ]
    expected = torch.nn.functional.binary_cross_entropy(verdict.mirror_chance, closer.float())
    torch.testing.assert_close(model.loss(inputs, samples)["loss_decision"], expected)
    gathered = [Targets.gather(samples)]
    torch.testing.assert_close(model.loss(inputs, gathered)["loss_decision"], expected)


@own_or_shared
@pytest.mark.parametrize("form", ["three_pass", "decide_first"])
@torch.no_grad()
def test_one_of_mmposes_heads_gets_the_same_labels_and_choices_as_ours(own, form):
    decision = dict(type="CandidateDecisionHead")
    shared = dict(type="FlipArbiter", backbone=BACKBONE, decision=decision, decision_backbone=own)
    shared.update(neck=dict(type="GlobalAveragePooling"), test_cfg=dict(form=form))
    ours = build(dict(shared, head=head(["mtfl5"]))).eval()
    plain = dict(type="RegressionHead", in_channels=8, num_joints=5, decoder=CODEC)
    theirs, inputs = build(dict(shared, head=plain)).eval(), 9 * torch.randn(8, 3, SIZE, SIZE)
    weight = ours.head.regressors.mtfl5.weight.normal_()
    evenly_split(ours, inputs)
    stock = {
        "head.fc.weight": 0.1 * weight[:, :2].flatten(0, 1),
        "head.fc.bias": torch.full((10,), 0.5),
    }
    theirs.load_state_dict({**ours.state_dict(), **stock}, strict=False)

    samples = [labelled("mtfl5", keypoints=torch.zeros(1, 5, 2).numpy()) for _ in inputs]
    torch.testing.assert_close(ours.loss(inputs, samples), theirs.loss(inputs, samples))

    def predict(model):
        crop = dict(input_size=(SIZE, SIZE), input_center=np.array([50, 60]))
        crop.update(input_scale=np.array([80, 80]), markup=get_markup("mtfl5"))
        boxes = InstanceData(bboxes=np.zeros((1, 4)), bbox_scores=np.ones(1))
        given = [PoseDataSample(metainfo=crop, gt_instances=boxes) for _ in inputs]
        return [sample.pred_instances for sample in model.predict(inputs, given)]

    pairs = list(zip(predict(ours), predict(theirs), strict=True))
    assert sum(mine.use_mirrored[0] for mine, _ in pairs) == 4
    for mine, other in pairs:
        np.testing.assert_allclose(mine.keypoints, other.keypoints, atol=1e-3)
        if form == "three_pass":
            chosen = other.candidates[:, int(other.use_mirrored[0])]
            np.testing.assert_allclose(chosen, other.keypoints, atol=1e-3)


@own_or_shared
def test_training_loads_da_net_and_leaves_it_frozen(own, tmp_path):
    trained = build(dict(type="DANet", **DA_NET))
    for parameter in trained.parameters():
        parameter.data += 0.01
    torch.save(trained.state_dict(), tmp_path / "da.pth")
    model = arbiter(own, da_net=str(tmp_path / "da.pth"))
    model.init_weights()
    before = model.decision.fc.weight.clone()
    loss = model.train().loss(torch.randn(2, 3, SIZE, SIZE), [labelled("cfp30")] * 2)
    loss["loss_decision"].backward()
    torch.optim.SGD(model.parameters(), lr=1).step()
    assert not torch.equal(model.decision.fc.weight, before)
    assert all(torch.equal(model.state_dict()[k], v) for k, v in trained.state_dict().items())


def test_an_untrained_da_net_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="train that model first"):
        arbiter(da_net=str(tmp_path)).init_weights()
