import pytest
import timm
import torch
from mmengine.runner import load_checkpoint
from safetensors.torch import save_file

from mmdvln.models.backbones import TimmBackbone
from mmdvln.models.stored import VERSION_KEY, save_half
from tests.models.samples import BACKBONE, build, head


def da_net(backbone=BACKBONE, **options):
    return build(dict(type="DANet", backbone=backbone, head=head(**options)))


def test_timms_weights_give_timms_features_in_mmposes_backbone(tmp_path):
    theirs, inputs = timm.create_model("resnet18"), torch.randn(4, 3, 64, 64)
    for _ in range(20):
        theirs(inputs)  # sets the batch statistics
    save_file(theirs.state_dict(), tmp_path / "a.safetensors")
    source = dict(type="Pretrained", checkpoint=str(tmp_path / "a.safetensors"))
    ours = da_net(dict(type="ResNet", depth=18, init_cfg=source))
    ours.init_weights()
    expected = theirs.eval().forward_features(inputs)
    assert expected.std() > 0.01
    torch.testing.assert_close(ours.eval().backbone(inputs)[-1], expected, atol=1e-3, rtol=1e-3)


def test_a_backbone_is_never_left_half_loaded(tmp_path):
    save_file({"stem.0.weight": torch.zeros(8, 3, 3, 3)}, tmp_path / "a.safetensors")
    source = dict(type="Pretrained", checkpoint=str(tmp_path / "a.safetensors"))
    with pytest.raises(ValueError, match="a.safetensors lacks"):
        da_net(dict(BACKBONE, init_cfg=source)).init_weights()


@pytest.fixture
def stored(tmp_path):
    save_half(da_net().state_dict(), tmp_path / "a.safetensors")
    return str(tmp_path / "a.safetensors")


def test_half_precision_weights_bring_their_markups(stored, tmp_path):
    model = da_net(markups=["mtfl5", dict(found_in=str(tmp_path / "gone"))])
    load_checkpoint(model, stored)
    assert model.head.table == da_net().head.table
    torch.testing.assert_close(model.state_dict(), da_net().state_dict(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(backbone=dict(BACKBONE, channels=(8, 16, 8))), "another shape"),
        (dict(readout="spatial"), "read-out"),
        (dict(markups=[dict(name="mtfl5", num_points=6)]), "point counts"),
    ],
)
def test_weights_that_do_not_fit_are_refused(stored, change, message):
    with pytest.raises(ValueError, match=message):
        load_checkpoint(da_net(**change), stored)


def test_a_markup_that_the_checkpoint_lacks_is_not_predicted(stored):
    model = da_net(markups=["wflw98", "mtfl5"])
    load_checkpoint(model, stored)
    with pytest.raises(ValueError, match="no regressor for wflw98"):
        model(torch.zeros(1, 3, 32, 32), None)


def test_newer_broken_and_unknown_files_are_named(tmp_path):
    save_file({"a": torch.zeros(1)}, tmp_path / "new.safetensors", {VERSION_KEY: "2"})
    (tmp_path / "cut.safetensors").write_bytes((tmp_path / "new.safetensors").read_bytes()[:-2])
    for source, message in (
        (tmp_path / "new.safetensors", "new.safetensors has format version 2"),
        (tmp_path / "cut.safetensors", "cut.safetensors is truncated"),
        ("mmdvln://quick", "There is no mmdvln://quick"),
    ):
        with pytest.raises(ValueError, match=message):
            load_checkpoint(da_net(), str(source))


def test_rescaling_shrinks_large_filters_and_keeps_the_features(tmp_path):
    theirs, inputs = timm.create_model("resnet18", zero_init_last=False), torch.randn(4, 3, 64, 64)
    for weight in theirs.parameters():
        weight.data *= 10 if weight.dim() == 4 else 1
    theirs.layer1[0].conv1.weight.data[0] *= 1e-4  # a dying filter, whose variance is near eps
    for _ in range(40):
        theirs(inputs)
    save_file(theirs.state_dict(), tmp_path / "a.safetensors")
    source = dict(type="Pretrained", checkpoint=str(tmp_path / "a.safetensors"), rescale=True)
    ours = da_net(dict(type="ResNet", depth=18, init_cfg=source))
    ours.init_weights()
    for weight in (weight for weight in ours.backbone.parameters() if weight.dim() == 4):
        assert weight.square().sum().item() == pytest.approx(len(weight), rel=1e-3)
    expected = theirs.eval().forward_features(inputs)
    torch.testing.assert_close(ours.eval().backbone(inputs)[-1], expected, atol=1e-3, rtol=1e-3)


def test_no_gradient_is_computed_below_a_transformers_frozen_blocks():
    frozen = ["model.patch_embed", "model.pos_embed", "model.cls_token", "model.blocks.0"]
    options = dict(img_size=64, depth=2, out_indices=(0, 1), frozen=frozen)
    backbone = TimmBackbone("vit_tiny_patch16_224", **options).train()
    assert [x.requires_grad for x in backbone(torch.randn(1, 3, 64, 64))] == [False, True]


def test_frozen_modules_of_a_timm_backbone_keep_their_weights_and_statistics():
    config = dict(type="TimmBackbone", model_name="mobilenetv3_small_050")
    backbone = da_net(dict(config, frozen=["conv_stem", "bn1", "blocks.0"])).train().backbone
    before = {key: value.clone() for key, value in backbone.model.state_dict().items()}
    backbone(torch.randn(4, 3, 64, 64))[-1].square().mean().backward()
    torch.optim.SGD(backbone.parameters(), lr=1).step()
    after = backbone.model.state_dict()
    changed = {key for key in before if not torch.equal(before[key], after[key])}
    assert not any(key.startswith(("conv_stem", "bn1", "blocks.0")) for key in changed)
    assert {"blocks.1.0.conv_pw.weight", "blocks.1.0.bn1.running_mean"} <= changed
