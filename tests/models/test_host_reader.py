import pytest
import torch

from mmdvln.markups import Markup
from mmdvln.models.heads.host_reader import HostReader
from tests.models.samples import build


@pytest.mark.parametrize(("codec", "stride"), [("UDPHeatmap", 4), ("MSRAHeatmap", 1)])
@torch.no_grad()
def test_a_mirrored_heatmap_gives_the_same_point_once_it_is_mirrored_back(codec, stride):
    decoder = dict(type=codec, input_size=(16 * stride,) * 2, heatmap_size=(16, 16), sigma=2)
    passing_on = dict(in_channels=1, out_channels=1, deconv_out_channels=None)
    head = build(dict(type="HeatmapHead", decoder=decoder, **passing_on))
    head.final_layer.weight.fill_(1)
    head.final_layer.bias.zero_()
    cells = torch.arange(16.0)
    maps = (-((cells - 6.3) ** 2 + (cells[:, None] - 8) ** 2) / 8).exp()[None, None]

    reader, rows = HostReader(head, [Markup("one", 1, (0,))], 16 * stride), torch.arange(1)
    plain, back = reader([maps], rows)[0], reader.read_mirrored([maps.flip(3)], rows)[0]
    assert 0.37 < plain[0, 0, 0] < 0.44
    torch.testing.assert_close(back, plain, atol=1e-4, rtol=0)
