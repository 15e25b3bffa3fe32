"""What must hold for any geometry, flip map, mix of sets or markup. The examples are seeded."""

import itertools
import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mmdvln import geometry
from mmdvln.dvln import MultiDatasetSampler
from mmdvln.labels.output import markup_text
from mmdvln.markups import Markup, get_markup, markup_names
from mmdvln.runtime.metadata import ModelInfo
from mmdvln.scoring.errors_file import DatasetErrors, read_errors, write_errors
from mmdvln.scoring.matching import read_predictions
from tests.labels.results import Result, write_results

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
places, sides = st.floats(-2000, 6000), st.floats(0.5, 4000)
boxes = st.builds(lambda x, y, w, h: np.array([x, y, x + w, y + h]), places, places, sides, sides)
angles, sizes = st.floats(-360, 360), st.integers(8, 256)


def shapes(count):
    return st.integers(0, 99).map(
        lambda seed: np.random.default_rng(seed).uniform(0, 500, (count, 2))
    )


@st.composite
def markups(draw):
    order = draw(st.integers(1, 30).flatmap(lambda count: st.permutations(range(count))))
    flip, pairs = list(range(len(order))), draw(st.integers(0, len(order) // 2))
    for one, other in zip(order[:pairs], order[pairs:], strict=False):
        flip[one], flip[other] = other, one
    groups = st.lists(st.sampled_from(order), min_size=1, max_size=4)
    parts = draw(st.dictionaries(st.text(max_size=5), groups, max_size=3))
    name = draw(st.from_regex(r"[a-zé顔0-9_-]{1,9}", fullmatch=True))
    return Markup(name, len(order), flip, parts=parts, lines=draw(st.lists(groups, max_size=2)))


@seeded
@given(boxes, sizes, st.floats(1, 2), angles, st.booleans(), shapes(4))
def test_a_crop_is_a_similarity_about_the_boxs_centre(box, size, padding, angle, mirror, points):
    matrix = geometry.crop_matrix(box, size, padding, angle, mirror)
    centre = geometry.transform(np.full(2, (size - 1) / 2), matrix)
    np.testing.assert_allclose(centre, (box[:2] + box[2:]) / 2, atol=1e-6)
    step = max(box[2:] - box[:2]) * padding / size
    np.testing.assert_allclose(matrix[:, :2].T @ matrix[:, :2] / step**2, np.eye(2), atol=1e-9)
    assert (np.linalg.det(matrix[:, :2]) < 0) == mirror
    there = geometry.transform(points, geometry.invert(matrix))
    np.testing.assert_allclose(geometry.transform(there, matrix), points, atol=1e-5)


@seeded
@given(st.floats(110, 140), st.floats(4, 100), angles, st.booleans())
def test_a_crop_of_a_ramp_holds_its_own_coordinates(centre, side, angle, mirror):
    ramp = np.dstack(np.meshgrid(*[np.arange(256, dtype=np.float32)] * 2))
    matrix = geometry.crop_matrix(
        [centre - side / 2] * 2 + [centre + side / 2] * 2, 12, 1.25, angle, mirror
    )
    wanted = geometry.transform(np.dstack(np.meshgrid(range(12), range(12))), matrix)
    np.testing.assert_allclose(geometry.crop(ramp, matrix, 12), wanted, atol=0.05 + side / 500)


@seeded
@given(boxes, sizes, angles, st.integers(1, 5000), markups(), st.data())
def test_mirroring_the_image_mirrors_the_crop(box, size, angle, width, markup, data):
    points = data.draw(shapes(markup.num_points))
    mirrored = geometry.mirror_points(points, width, markup.flip)
    np.testing.assert_allclose(geometry.mirror_points(mirrored, width, markup.flip), points)

    def in_crop(points, box, angle):
        return geometry.transform(
            points, geometry.invert(geometry.crop_matrix(box, size, 1.2, angle))
        )

    wanted = geometry.mirror_points(in_crop(points, box, angle), size, markup.flip)
    found = in_crop(mirrored, geometry.mirror_box(box, width), -angle)
    np.testing.assert_allclose(found, wanted, 1e-6, 1e-3)


@seeded
@given(st.sampled_from(markup_names()), angles, st.floats(0.1, 9), st.data())
def test_the_side_ignores_roll_and_size_and_a_mirror_reverses_it(name, angle, zoom, data):
    markup = get_markup(name)
    points = data.draw(shapes(markup.num_points))
    moved = geometry.transform(points, geometry.crop_matrix([0, 0, zoom, zoom], 1, 1, angle))
    sides = markup.side(moved), -markup.side(geometry.mirror_points(points, 640, markup.flip))
    np.testing.assert_allclose(sides, markup.side(points), 1e-6, 1e-6)


class Mix(SimpleNamespace):
    def __len__(self):
        return sum(self.lens)


def stream(parts, rank=0, ranks=1, start=0, count=120):
    sampler = MultiDatasetSampler(Mix(lens=[n for n, _ in parts]), [s for _, s in parts], seed=3)
    sampler.rank, sampler.world_size, sampler.start = rank, ranks, start
    return list(itertools.islice(sampler, count))


mixes = st.lists(st.tuples(st.integers(1, 40), st.integers(1, 6)), min_size=1, max_size=4)


@seeded
@given(mixes, st.integers(0, 100), st.integers(1, 4))
def test_the_sampler_resumes_anywhere_on_any_rank(parts, start, ranks):
    whole, rest = (
        stream(parts, ranks - 1, ranks),
        stream(parts, ranks - 1, ranks, start, 120 - start),
    )
    assert rest == whole[start:] and [d.seed for d in rest] == [d.seed for d in whole[start:]]


@seeded
@given(mixes, st.integers(1, 4), st.integers(1, 120))
def test_the_sampler_keeps_the_shares_and_draws_evenly_across_ranks(parts, ranks, count):
    drawn = Counter(i for rank in range(ranks) for i in stream(parts, rank, ranks, count=count))
    first, total = 0, sum(share for _, share in parts)
    for size, share in parts:
        counts = [drawn[index] for index in range(first, first + size)]
        assert max(counts) - min(counts) <= 1
        assert abs(sum(counts) / ranks - count * share / total) < 2
        first += size


@seeded
@given(markups())
def test_a_markup_survives_its_file_and_a_models_metadata(markup):
    assert Markup.from_dict(json.loads(markup_text(markup))) == markup
    fits = {markup.name: [0.1, -0.2, 2]}
    info = ModelInfo(
        "m", "", (markup,), markup.name, 9, 1.25, "grey", [0], [1], 0.02, box_fits=fits
    )
    assert ModelInfo.from_json(info.to_json()) == info


@seeded
@given(st.lists(st.tuples(st.text(), st.floats(0, 9) | st.sampled_from([np.nan, np.inf]))))
def test_errors_survive_their_file(tmp_path_factory, faces):
    path, names = tmp_path_factory.getbasetemp() / "errors.json", [name for name, _ in faces]
    errors = np.array([error for _, error in faces])
    write_errors(path, {"set": DatasetErrors("m", names, names, {"e": errors})}, {})
    back = read_errors(path)["set"]
    assert back.images == back.subsets == names
    np.testing.assert_allclose(back.errors["e"], errors, 0, 1e-8)


@seeded
@given(st.sampled_from(["jsonl", "csv", "coco"]), st.text("aé顔 ,;\"'", max_size=6), shapes(5))
def test_results_survive_their_file(tmp_path_factory, form, name, points):
    path = tmp_path_factory.getbasetemp() / f"results.{form.replace('coco', 'json')}"
    face = dict.fromkeys(["id", "detector_score", "facing", "pose"])
    face |= dict(markup="mtfl5", box=[0, 0, 9, 9], points=points.tolist(), scores=[1] * 5)
    result = Result(f"x{name}.jpg", path, 9, 9, [face, face])
    write_results(form, path, get_markup("mtfl5"), [result], overwrite=True)
    found = read_predictions(path, 5)
    assert [one.image.name for one in found] == [f"x{name}.jpg"] * 2
    np.testing.assert_allclose(found[1].points, points, 1e-6)
