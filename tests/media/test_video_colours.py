"""A video's own matrix and range give its colours. PyAV before 17 ignores both: hence our floor."""

import av
import numpy as np
import pytest

from mmdvln.media import VideoReader

RED, GREEN, BLUE = 60, 200, 30
# FFmpeg's number for each matrix, and the weights of red and blue in its luma.
MATRICES = {"bt709": (1, 0.2126, 0.0722), "bt601": (6, 0.299, 0.114)}


@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize("full_range", [False, True])
def test_a_colour_comes_back(tmp_path, matrix, full_range):
    number, red, blue = MATRICES[matrix]
    luma = red * RED + (1 - red - blue) * GREEN + blue * BLUE
    yuv = np.array([luma, (BLUE - luma) / (2 - 2 * blue), (RED - luma) / (2 - 2 * red)])
    yuv = yuv + (0, 128, 128) if full_range else yuv * (219, 224, 224) / 255 + (16, 128, 128)
    planes = np.repeat(yuv.round().astype(np.uint8), [1024, 256, 256]).reshape(48, 32)
    with av.open(str(tmp_path / "a.webm"), "w") as container:
        stream = container.add_stream("libvpx-vp9", 25)
        stream.codec_context.width = stream.codec_context.height = 32
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        for tagged in (stream.codec_context, frame):
            tagged.colorspace, tagged.color_range = number, 2 if full_range else 1
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with VideoReader(tmp_path / "a.webm") as video:
        np.testing.assert_allclose(next(iter(video)).image[16, 16], (BLUE, GREEN, RED), atol=3)
