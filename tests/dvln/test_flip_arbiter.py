import pytest
import torch

from mmdvln.dvln import CandidateDecisionHead
from tests.models.samples import BACKBONE, SIZE, build, head, labelled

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


def evenly_split(model, inputs):
    """Move the decision's threshold so that it mirrors half of these crops."""
    logits = torch.logit(model.eval().arbitrate(inputs).mirror)
    model.decision.fc.bias.data[1] -= logits.quantile(0.5).item()


@own_or_shared
@pytest.mark.parametrize("markup", ["mtfl5", "cfp30"])
def test_the_cheaper_forms_give_the_papers_answer_in_fewer_passes(own, markup):
    model, inputs = arbiter(own, test_cfg=dict(markup=markup)), torch.randn(8, 3, SIZE, SIZE)
    evenly_split(model, inputs)
    seen = []
    model.backbone.register_forward_hook(lambda _, args, out: seen.append(len(args[0])))
    cheap, cheap_passes = model.arbitrate(inputs), sum(seen)
    model.test_cfg["form"] = "three_pass"
    paper = model.arbitrate(inputs)

    assert (cheap_passes, sum(seen) - cheap_passes) == (8 if own else 12, 16)
    torch.testing.assert_close(cheap[:3], paper[:3])
    chosen = (paper.mirror > 0.5).long()
    assert chosen.sum() == 4
    torch.testing.assert_close(paper.points, paper.candidates[torch.arange(8), chosen])


def test_a_markup_that_is_not_standardized_is_never_mirrored():
    model, inputs = arbiter(standardized=["cfp30"]), torch.randn(8, 3, SIZE, SIZE)
    evenly_split(model, inputs)
    torch.testing.assert_close(model.arbitrate(inputs).points, model.one_pass(inputs)[0])


def test_the_label_names_the_closer_candidate_over_labelled_points():
    truth, weights = torch.zeros(3, 2, 2), torch.tensor([[1.0, 1], [1, 1], [1, 0]])
    plain, mirrored = truth + 0.2, truth + torch.tensor([0.1, 0.3, 0.1])[:, None, None]
    mirrored[2, 1] = 99
    labels = CandidateDecisionHead.labels(plain, mirrored, truth, weights)
    assert labels.tolist() == [True, False, True]


@own_or_shared
def test_the_loss_labels_the_very_crops_that_it_is_given(own):
    model, inputs = arbiter(own).eval(), torch.randn(4, 3, SIZE, SIZE)
    model.test_cfg["form"] = "three_pass"
    verdict, closer = model.arbitrate(inputs), torch.tensor([0, 1, 1, 0])
    samples = [
        labelled("mtfl5", both[c]) for both, c in zip(verdict.candidates, closer, strict=True)
    ]
    expected = torch.nn.functional.binary_cross_entropy(verdict.mirror, closer.float())
    torch.testing.assert_close(model.loss(inputs, samples)["loss_decision"], expected)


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
