import shutil
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.auditing import plant
from mmdvln.labels import read_faces
from mmdvln.labels.sets import LabelledSet, open_sets
from mmdvln.workflows.adapt.probe import Probe
from mmdvln.workflows.audit import findings, inspect_sets
from mmdvln.workflows.audit.advice import advise


@pytest.fixture(scope="module")
def w300(real_data):
    return read_faces(real_data / "300w", "val")


def audit(faces):
    return inspect_sets([LabelledSet("set", faces[0].image.parent, faces)], Probe("fast"))[1]


@pytest.mark.parametrize("markup", ["ibug68", None])
def test_planted_faults_are_named_worst_first(w300, tmp_path, markup):
    faults = plant(w300, tmp_path, 0.11, seed=0)
    found = inspect_sets(open_sets([tmp_path], markup), Probe("accurate"))[1]
    named = {(one.face.image.stem, one.kind) for one in found}
    assert len(faults) == 15 and named == set(faults.items())
    kinds, severities = [one.kind for one in found], [one.severity for one in found]
    assert severities == sorted(severities, reverse=True)
    assert kinds[:4] == [findings.EXIF] * 4 and kinds[-3:] == [findings.LEAK] * 3


@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_a_folder_with_the_wrong_origin_is_one_finding(w300, shift):
    faces = [replace(f, points=f.points + shift) for f in w300 if "helen" in f.image.parts]
    found = audit(faces)
    assert [one.kind for one in found] == [findings.ORIGIN] * abs(shift)
    for one in found:
        assert ("right and down" if shift > 0 else "left and up") in one.detail
        np.testing.assert_allclose(one.expected, one.face.points - shift)


def test_faults_in_one_part_and_unexplained_ones(w300):
    faces, order = w300[:30], np.arange(68)
    flip = np.array(faces[0].markup.flip)
    eyes, nose = np.where((order >= 36) & (order < 48), flip, order), np.r_[:27, 35:26:-1, 36:68]
    shuffled = np.random.default_rng(0).permutation(68)
    for index, wrong in enumerate((eyes, nose, shuffled)):
        faces[index] = replace(faces[index], points=faces[index].points[wrong])
    found = {one.face.source: one for one in audit(faces)}
    assert "exchanged in the eye points" in found[faces[0].source].detail
    assert "nose run backwards" in found[faces[1].source].detail
    assert found[faces[2].source].kind == findings.MISFIT
    assert len(found) == 3


def test_a_leak_between_two_folders(own_faces, tmp_path):
    shutil.copytree(own_faces / "test", tmp_path / "test")
    shutil.copytree(own_faces, tmp_path / "mine", ignore=shutil.ignore_patterns("test"))
    for suffix in (".jpg", ".pts"):
        shutil.copy(own_faces / f"test/face1{suffix}", tmp_path / f"mine/other{suffix}")
    found = inspect_sets(open_sets([tmp_path / "mine", tmp_path / "test"]), Probe("fast"))[1]
    leaks = [(one.face.image.name, one.other.image.name) for one in found if one.other]
    assert leaks == [("other.jpg", "face1.jpg")]


def test_advice_follows_the_sets(real_data):
    sets = [
        LabelledSet(name, real_data / name, read_faces(real_data / name, "val")[:count])
        for name, count in (("scut86", 80), ("cfp", 20))
    ]
    surveys = inspect_sets(sets, Probe("fast"))[0]
    assert [np.median(abs(one.measures["yaw"])) > 30 for one in surveys] == [False, True]
    advice = " ".join(advise(surveys))
    for words in (
        "shares={'scut86': 2, 'cfp': 1}",
        "of cfp are turned",
        "Standardize cfp",
        "not standardize scut86",
    ):
        assert words in advice
    turned = [face for face in read_faces(real_data / "merl_rav", "val") if face.subset == "left"]
    (profiles,) = inspect_sets(
        [LabelledSet("merl", real_data / "merl_rav", turned)], Probe("fast")
    )[0]
    assert np.median(abs(profiles.measures["yaw"])) > 45
    assert "Do not standardize merl" in " ".join(advise([profiles]))
