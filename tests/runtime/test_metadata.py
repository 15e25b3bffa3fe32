import json

import pytest

from mmdvln.runtime.metadata import ModelInfo
from tests.runtime import dots


def changed(**values):
    return json.dumps(json.loads(dots.info().to_json()) | values)


def test_round_trip():
    assert ModelInfo.from_json(dots.info().to_json()) == dots.info()


def test_only_an_input_that_is_not_square_needs_version_2():
    square = dots.info(input_size=(64, 64), affine="udp", not_faces=["mtfl5"])
    tall = dots.info(input_size=(48, 64))
    written = [json.loads(info.to_json()) for info in (square, tall)]
    assert [(one["format_version"], one["input_size"]) for one in written] == [
        (1, 64),
        (2, [48, 64]),
    ]
    assert [ModelInfo.from_json(info.to_json()) for info in (square, tall)] == [square, tall]


def test_rows_follow_the_order_of_the_markups():
    assert dots.info().rows() == range(5, 73)
    assert dots.info().rows("cfp30") == range(171, 201)


def test_unknown_keys_are_ignored():
    assert ModelInfo.from_json(changed(trained_for=3)) == dots.info()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (changed(format_version=3, markups=None), "version 3.*upgrade"),
        (changed()[:-20], "damaged"),
        ("[]", "damaged"),
        ('{"format_version": 1}', "lacks 'name'"),
        (changed(default_markup="other"), "default_markup"),
        (changed(input_size=64.5), "input_size"),
        (changed(input_size=[48, 0]), "input_size"),
        (changed(input_size=[48, 64, 3]), "input_size"),
        (changed(affine="other"), "affine"),
        (changed(not_faces=["other"]), "no markup 'other'"),
        (changed(padding=0), "padding"),
        (changed(colour="yuv"), "colour"),
        (changed(colour="grey"), "1 value"),
        (changed(std=[1, 0, 1]), "std positive"),
        (changed(standardized={"cfp30": "up"}), "standardized"),
        (changed(box_fits={"cfp30": [0, 0, 0]}), "box_fits"),
        (changed(guide_fits={"other": [0, 0, 1]}), "guide_fits"),
        (changed(decision="both"), "decision"),
        (changed(mirror_offsets={"cfp30": [[0, 0]]}), "mirror_offsets"),
        (changed(mirror_offsets={"cfp30": [0] * 30}), "damaged"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_metadata_names_the_file_and_cause(text, cause):
    with pytest.raises(ValueError, match=f"m.onnx.*{cause}"):
        ModelInfo.from_json(text, "m.onnx")
