"""Each dataset as its publisher distributes it."""

import json

import numpy as np
import pytest

from mmdvln.labels import DataError, detect_layout, read_faces
from mmdvln.markups import get_markup
from tests.labels.labels import names, pair, points, pts_binary, pts_text, rows, write


def w300():
    xy = points(68)
    return {
        **pair("afw/134212_1", xy),
        **pair("helen/trainset/232194_1", xy),
        **pair("lfpw/trainset/image_0001", xy, ".png"),
        **pair("helen/testset/30427236_1", xy),
        **pair("lfpw/testset/image_0001", xy, ".png"),
        **pair("ibug/image_092 _01", xy),
    }


def merl_rav():
    text = pts_text(points(68) + 1)
    return {
        "merl_rav_labels/frontal/trainset/image00002.pts": text,
        "merl_rav_labels/left/testset/image00035_1.pts": text,
        "aflw/flickr/0/image00002.jpg": "",
        "aflw/flickr/3/image00035.png": "",
    }


def lapa():
    files = {}
    for folder, stem in (("train", "10012551673_5"), ("val", "1017294_0"), ("test", "2569520_1")):
        files[f"LaPa/{folder}/landmarks/{stem}.txt"] = "106\n" + rows(points(106))
        files[f"LaPa/{folder}/images/{stem}.jpg"] = files[f"LaPa/{folder}/labels/{stem}.png"] = ""
    return files


def cfp():
    files = {"cfp-dataset/Readme.txt": "Celebrities in Frontal-Profile"}
    for person in ("400", "401"):
        for pose, xy in (("frontal", points(30, seed=1)), ("profile", points(30))):
            files[f"cfp-dataset/Data/Fiducials/{person}/{pose}/01.txt"] = rows(xy + 1, ",")
            files[f"cfp-dataset/Data/Images/{person}/{pose}/01.jpg"] = ""
    return files


def wflw():
    numbers = " ".join(map(str, points(98).ravel().tolist()))
    lists = "WFLW_annotations/list_98pt_rect_attr_train_test/list_98pt_rect_attr"
    train, test = "0--Parade/0_Parade_Parade_0_960.jpg", "2--Demo/2_Demo_Two words_2_41.jpg"
    return {
        f"{lists}_train.txt": f"{numbers} 9 9 300 300 0 1 0 0 0 0 {train}\n",
        f"{lists}_test.txt": f"{numbers} 9 9 300 300 1 0 0 0 0 0 {test}\n",
        f"WFLW_images/{train}": "",
        f"WFLW_images/{test}": "",
    }


def mtfl():
    numbers = " ".join(map(str, (points(5) + 1).T.ravel().tolist()))
    return {
        "training.txt": f" lfw_5590\\Aaron_Eckhart_0001.jpg {numbers} 1 2 2 3\n \n",
        "testing.txt": f" AFLW/0001-image20056.jpg {numbers} 1 1 2 5\n",
        "lfw_5590/Aaron_Eckhart_0001.jpg": "",
        "AFLW/0001-image20056.jpg": "",
    }


def helen194():
    text = rows(points(194), " , ")
    return {
        "annotation/1.txt": f"100032540_1\n{text}",
        "annotation/2.txt": f"30427236_1\n{text}",
        "train_1/100032540_1.jpg": "",
        "test/30427236_1.jpg": "",
    }


def scut():
    files = {
        "train_test_files/split_of_60%training and 40%testing/test.txt": "CM7.jpg 2.5\n",
        "facial landmark/CM152.pts": bytes(4),
    }
    for stem in ("AF1", "CM7"):
        files[f"facial landmark/{stem}.pts"] = pts_binary(points(86) + 1)
        files[f"Images/{stem}.jpg"] = ""
    return {f"SCUT-FBP5500_v2/{name}": content for name, content in files.items()}


def menpo():
    return {
        **pair("menpo_challenge_trainset/aflw__face_39822", points(68)),
        **pair("menpo_challenge_trainset/fddb__image2665_0", points(68)),
        **pair("testset/semifrontal/7", points(68)),
    }


def plain():
    return {**pair("mine/a", points(12)), **pair("test_images/b", points(12), ".webp")}


# The layout, its files, its markup, and its training and test faces.
OFFICIAL = [
    ("300w", w300, "ibug68", 3, 3),
    ("merl_rav", merl_rav, "merl68", 1, 1),
    ("lapa", lapa, "lapa106", 2, 1),
    ("cfp", cfp, "cfp30", 1, 1),
    ("wflw", wflw, "wflw98", 1, 1),
    ("mtfl", mtfl, "mtfl5", 1, 1),
    ("helen194", helen194, "helen194", 1, 1),
    ("scut", scut, "scut86", 1, 1),
    ("menpo", menpo, "ibug68", 2, 1),
    ("pts", plain, "custom12", 1, 1),
]


def from_windows(files):
    def resave(text):
        return "\ufeff\r\n" + text.replace("\n", " \r\n\r\n") if isinstance(text, str) else text

    return {name: resave(content) for name, content in files.items()}


def from_macos(files):
    extras = {}
    for name in files:
        folder, slash, file = name.rpartition("/")
        extras[f"{folder}{slash}._{file}"] = extras[f"__MACOSX/{name}"] = b"\0\5\26\7"
    return {**files, **extras}


def in_upper_case(files):
    return {name.upper(): content for name, content in files.items()}


@pytest.mark.parametrize("copied", [dict, from_windows, from_macos, in_upper_case])
@pytest.mark.parametrize(("layout", "files", "markup", "train", "test"), OFFICIAL)
def test_reads_the_official_form(tmp_path, copied, layout, files, markup, train, test):
    write(tmp_path, copied(files()))
    assert detect_layout(tmp_path) == layout
    for split, count in (("train", train), ("test", test), ("all", train + test)):
        faces = read_faces(tmp_path, split, val_fraction=0)
        assert len(faces) == count
        for face in faces:
            assert face.markup.name == markup
            assert face.image.is_file()
            np.testing.assert_array_equal(face.points, points(face.markup.num_points))


@pytest.mark.parametrize(("layout", "files"), [row[:2] for row in OFFICIAL])
def test_missing_images_are_reported(tmp_path, layout, files):
    labels = {name: content for name, content in files().items() if content}
    with pytest.raises(DataError, match="its image is missing|the photos are neither"):
        read_faces(write(tmp_path, labels), "all")


def test_300w_subsets_in_mmposes_images_folder(tmp_path):
    write(tmp_path / "images", w300())
    (tmp_path / "annotations").mkdir()
    subsets = [face.subset for face in read_faces(tmp_path, "test")]
    assert subsets == ["common", "common", "challenging"]


def test_only_merl_rav_takes_negative_pairs_as_covered(tmp_path):
    xy = points(68) + 1
    xy[0], xy[1] = -1, -xy[1]
    for folder in ("merl/right/testset", "300w/ibug"):
        write(tmp_path / folder, {"a.jpg": "", "a.pts": pts_text(xy)})
    (face,) = read_faces(tmp_path / "merl", "test")
    assert face.subset == "right"
    assert face.visible[:3].tolist() == [False, False, True]
    np.testing.assert_array_equal(face.points[:2], [[np.nan] * 2, points(68)[1]])
    assert read_faces(tmp_path / "300w", "test")[0].points[1].tolist() == (xy[1] - 1).tolist()


def test_lapa_checks_its_count(tmp_path):
    write(tmp_path, {**lapa(), "LaPa/test/landmarks/2569520_1.txt": "106\n1 2\n"})
    with pytest.raises(DataError, match="2569520_1.txt: starts with '106', but 1 points follow"):
        read_faces(tmp_path, "test")


def test_wflw_marks_large_poses(tmp_path):
    assert [face.subset for face in read_faces(write(tmp_path, wflw()), "all")] == ["", "largepose"]


def test_wflw_lists_without_boxes_and_with_a_bad_line(tmp_path):
    line = " ".join(map(str, points(98).ravel().tolist())) + " a.jpg\n"
    write(tmp_path, {"list_98pt_test.txt": line + "\n" + line[20:], "WFLW_images/a.jpg": ""})
    with pytest.raises(DataError, match="list_98pt_test.txt, line 3: should be 196 numbers"):
        read_faces(tmp_path, "test")
    assert names(read_faces(tmp_path, "test", skip_broken=True)) == ["a.jpg"]


def test_mtfl_gives_yaw_and_groups_by_person(tmp_path):
    faces = read_faces(write(tmp_path, mtfl()), "all")
    assert [(face.yaw, face.group) for face in faces] == [
        (0, "lfw_5590/Aaron_Eckhart"),
        (60, "aflw/image20056"),
    ]


def test_helen194_borrows_300ws_photos_and_their_split(tmp_path):
    write(tmp_path / "helen194", {k: text for k, text in helen194().items() if text})
    write(tmp_path / "300w/helen", {"trainset/100032540_1.jpg": "", "testset/30427236_1.jpg": ""})
    assert names(read_faces(tmp_path / "helen194", "test")) == ["30427236_1.jpg"]


def test_helen194_takes_its_list_of_test_names(tmp_path):
    files = {name.replace("test/", "helen_5/"): text for name, text in helen194().items()}
    write(tmp_path, {**files, "testnames.txt": "30427236_1\r\n"})
    assert names(read_faces(tmp_path, "test")) == ["30427236_1.jpg"]


def coco(flags=(2, 1, 0), **annotation):
    keypoints = np.column_stack([points(3), flags]).ravel().tolist()
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": "ibug/a.jpg"}],
            "annotations": [
                {"image_id": 7, "keypoints": keypoints, "iscrowd": 0, **annotation},
                {"image_id": 7, "keypoints": keypoints, "iscrowd": 1},
                {"image_id": 7, "keypoints": [0] * 9},
            ],
        }
    )


@pytest.mark.parametrize("images", ["images/", ""])
@pytest.mark.parametrize(
    ("flags", "visible"), [((2, 1, 0), [True, False, False]), ((1, 1, 0), [True, True, False])]
)
def test_coco(tmp_path, images, flags, visible):
    write(tmp_path, {"annotations/a.json": coco(flags, iscrowd="0"), f"{images}ibug/a.jpg": ""})
    (face,) = read_faces(tmp_path, "test", ann_file="annotations/a.json")
    np.testing.assert_array_equal(face.points, [*points(3)[:2], [np.nan] * 2])
    assert face.visible.tolist() == visible
    assert face.image == tmp_path / images / "ibug/a.jpg"


def test_coco_asks_which_file(tmp_path):
    write(tmp_path, {"annotations/a.json": coco(), "images/ibug/a.jpg": ""})
    assert names(read_faces(tmp_path, "all")) == ["a.jpg"]
    write(tmp_path, {"annotations/b.json": coco()})
    with pytest.raises(DataError, match="ann_file=. Found: annotations/a.json"):
        read_faces(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "line 1"),
        ("[]", "needs a list of images"),
        (coco(image_id=8), "annotation 1: its image_id"),
        (coco(keypoints=[1, 2]), "annotation 1: its keypoints"),
    ],
    ids=["cut", "list", "image", "keypoints"],
)
def test_bad_coco_is_named(tmp_path, text, cause):
    with pytest.raises(DataError, match=f"a.json.*{cause}"):
        read_faces(write(tmp_path, {"a.json": text}), "all", ann_file="a.json")


@pytest.mark.parametrize(
    ("folder", "markup", "test"),
    [
        ("300w", "ibug68", 689),
        ("merl_rav", "merl68", 321),
        ("cfp", "cfp30", 200),
        ("wflw", "wflw98", 121),
        ("scut86", "scut86", 200),
        ("helen194", "helen194", 330),
    ],
)
def test_real_test_sets_are_whole(real_data, folder, markup, test):
    faces = read_faces(real_data / folder, "test")
    assert len(faces) == test
    assert faces[0].markup == get_markup(markup)


def test_real_mtfl_yaw_has_the_sign_of_the_landmarks(real_data):
    turned = [face for face in read_faces(real_data / "mtfl", "all") if face.yaw]
    assert np.mean([face.yaw * face.markup.side(face.points) > 0 for face in turned]) > 0.95
