"""What labelling tools export and publishers distribute, and what we say of the rest."""

import json

import numpy as np
import pytest

from mmdvln.labels import DataError, detect_layout, read_faces
from tests.labels.labels import names, pair, points, pts_text, write

FIVE = points(5)
NAMES = ["eye_a", "eye_b", "nose", "outer_lip_a", "outer_lip_b"]
NAMED = list(zip(NAMES, FIVE.tolist(), strict=True))
WITHOUT_NOSE = np.where(np.arange(5)[:, None] == 2, np.nan, FIVE)


def cvat(*images, meta=""):
    return f"<annotations><version>1.1</version>{meta}{''.join(images)}</annotations>"


def cvat_image(named, attributes="name='a.jpg'", group=""):
    shapes = (f"<points label='{name}' points='{x},{y}' {group}/>" for name, (x, y) in named)
    return f"<image {attributes}>{''.join(shapes)}</image>"


def labelme(named, image="a.jpg", groups=None):
    shapes = [
        dict(label=name, points=[xy], group_id=group, shape_type="point", flags={})
        for (name, xy), group in zip(named, groups or [None] * len(named), strict=True)
    ]
    box = dict(label="face", points=[[1, 2], [3, 4]], group_id=None, shape_type="rectangle")
    return json.dumps(dict(version="5.4.1", shapes=[box, *shapes], imagePath=image, imageData=None))


def studio(*annotations, image="/data/upload/3/0a1b2c3d-a%20b.jpg"):
    def region(name, xy):
        value = dict(x=xy[0] / 4, y=xy[1] / 5, width=0.3, keypointlabels=[name])
        return dict(type="keypointlabels", original_width=400, original_height=500, value=value)

    given = [dict(result=[region(*one) for one in named], **more) for named, more in annotations]
    return dict(id=1, annotations=given, data=dict(img=image), predictions=[])


def test_a_cvat_project_has_a_folder_for_each_subset(tmp_path):
    images = (cvat_image(NAMED, f"name='a.jpg' subset='{s}'") for s in ("Train", "Test", "default"))
    files = {f"images/{subset}/a.jpg": subset for subset in ("Train", "Test", "default")}
    write(tmp_path, {**files, "annotations.xml": cvat(*images)})
    found = {s: read_faces(tmp_path, s, val_fraction=0) for s in ("train", "test")}
    assert [face.image.parent.name for face in found["train"]] == ["Train", "default"]
    assert [face.image.parent.name for face in found["test"]] == ["Test"]


def test_cvats_single_points_under_one_label_are_one_face(tmp_path):
    image = cvat_image([("landmark", xy) for xy in FIVE])
    (face,) = read_faces(write(tmp_path, {"a.jpg": "", "a.xml": cvat(image)}), "all")
    np.testing.assert_array_equal(face.points, FIVE)


@pytest.mark.parametrize("tool", ["cvat", "labelme", "label_studio"])
def test_named_points_go_by_name_and_one_that_is_left_out_has_no_position(tmp_path, tool):
    other = [one for one in NAMED[::-1] if one[0] != "nose"]
    files = {
        "cvat": {"x.xml": cvat(cvat_image(NAMED), cvat_image(other, "name='b.jpg'"))},
        "labelme": {"a.json": labelme(NAMED), "b.json": labelme(other, "..\\moved\\b.jpg")},
        "label_studio": {
            "x.json": json.dumps(
                [
                    studio((NAMED, {}), image="https://example.org/x/a.jpg?signed=1"),
                    studio((other, {}), image="/data/local-files/?d=b.jpg"),
                    studio(image="unlabelled.jpg"),
                ]
            )
        },
    }[tool]
    first, second = read_faces(write(tmp_path, {"a.jpg": "", "b.jpg": "", **files}), "all")
    assert (detect_layout(tmp_path), names([first, second])) == (tool, ["a.jpg", "b.jpg"])
    np.testing.assert_array_equal([first.points, second.points], [FIVE, WITHOUT_NOSE])


def test_two_faces_in_labelme_need_groups(tmp_path):
    write(tmp_path, {"a.jpg": "", "a.json": labelme(NAMED * 2, groups=[1] * 5 + [2] * 5)})
    assert len(read_faces(tmp_path / "a.json", "all")) == 2
    with pytest.raises(DataError, match="a.json: it has 'eye_a' more than once"):
        read_faces(write(tmp_path, {"a.json": labelme(NAMED * 2)}), "all")


def test_a_misspelt_point_is_no_new_point(tmp_path):
    files = {"a.json": labelme(NAMED), "b.json": labelme([("noes", [1, 2]), *NAMED[3:]])}
    with pytest.raises(DataError, match="b.json: no other face has its point 'noes'"):
        read_faces(write(tmp_path, {"a.jpg": "", **files}), "all")


def test_label_studio_takes_one_annotation_and_finds_an_upload(tmp_path):
    def read(*annotations):
        files = {"images/a b.jpg": "", "export.json": json.dumps([studio(*annotations)])}
        return read_faces(write(tmp_path, files), "all")

    (face,) = read((NAMED[::-1], dict(was_cancelled=True)), (NAMED, {}))
    assert (face.image.name, face.points.tolist()) == ("a b.jpg", FIVE.tolist())
    assert read((NAMED[:2], {}), (NAMED, dict(ground_truth=True)))[0].points.shape == (5, 2)
    with pytest.raises(DataError, match="task 1: it has 2 annotations"):
        read((NAMED, {}), (NAMED, {}))


def coco(*annotations):
    given = [dict(image_id=1, bbox=[1, 2, 3, 4], **one) for one in annotations]
    return {
        "a.jpg": "",
        "a.json": json.dumps(dict(images=[dict(id=1, file_name="a.jpg")], annotations=given)),
    }


def flagged(xy):
    return np.c_[xy, np.full(len(xy), 2)].ravel().tolist()


def test_coco_boxes_without_points_are_passed_over(tmp_path):
    files = coco({}, dict(keypoints=[]), dict(keypoints=flagged(FIVE)), dict(keypoints=None))
    assert len(read_faces(write(tmp_path, files), "all")) == 1
    with pytest.raises(DataError, match="COCO for detection"):
        read_faces(write(tmp_path, coco({})), "all")


def test_coco_wholebody_gives_its_faces(tmp_path):
    body = dict(keypoints=flagged(points(17)), face_box=[5, 6, 7, 8])
    valid = dict(body, face_kpts=flagged(points(68)), face_valid=True)
    (face,) = read_faces(write(tmp_path, coco(valid, dict(valid, face_valid=False))), "all")
    assert (face.points.tolist(), face.box) == (points(68).tolist(), (5, 6, 12, 14))


HEADINGS = "lefteye righteye nose leftmouth rightmouth"


@pytest.mark.parametrize("kaggle", [False, True])
def test_celeba(tmp_path, kaggle):
    header = " ".join(f"{name}_{axis}" for name in HEADINGS.split() for axis in "xy")
    rows = "".join(f"00000{i}.jpg {'  '.join(map(str, FIVE.ravel()))}\r\n" for i in range(3))
    parts = "".join(f"00000{i}.jpg {i}\n" for i in range(3))
    files = {f"Img/img_align_celeba/00000{i}.jpg": "" for i in range(3)}
    files |= {
        f"Anno/list_landmarks{kind}_celeba.txt": f"3\n{header}\n{rows}" for kind in ("", "_align")
    }
    files["Eval/list_eval_partition.txt"] = parts
    if kaggle:
        files = {f"img_align_celeba/img_align_celeba/00000{i}.jpg": "" for i in range(3)}
        files["list_landmarks_align_celeba.csv"] = f"image_id {header}\n{rows}".replace(
            "  ", " "
        ).replace(" ", ",")
        files["list_eval_partition.csv"] = f"image_id partition\n{parts}".replace(" ", ",")
    write(tmp_path, files)
    for number, split in enumerate(("train", "val", "test")):
        (face,) = read_faces(tmp_path, split)
        assert (face.image.name, face.markup.name) == (f"00000{number}.jpg", "mtfl5")
        np.testing.assert_array_equal(face.points, FIVE)


def test_celebas_wild_points_are_not_put_on_its_aligned_images(tmp_path):
    text = "1\nlefteye_x lefteye_y righteye_x\n000001.jpg" + " 10 20" * 5
    write(tmp_path, {"list_landmarks_celeba.txt": text, "img_align_celeba/000001.jpg": ""})
    with pytest.raises(DataError, match="its image is missing"):
        read_faces(tmp_path, "all")


def test_vggface2_is_split_by_person(tmp_path):
    header = "NAME_ID," + ",".join(f"P{i}X,P{i}Y" for i in range(1, 6))
    for split, person in (("train", "n000002"), ("test", "n000001")):
        text = f'{header}\n"{person}/0001_01",{",".join(map(str, FIVE.ravel()))}\n'
        boxes = f'NAME_ID,X,Y,W,H\n"{person}/0001_01",1,2,3,4\n'
        write(
            tmp_path / "bb_landmark",
            {f"loose_landmark_{split}.csv": text, f"loose_bb_{split}.csv": boxes},
        )
        write(tmp_path, {f"{split}/{person}/0001_01.jpg": ""})
    test, train = read_faces(tmp_path, "all")
    assert (train.split, train.group, test.split) == ("train", "vggface2/n000002", "test")
    assert train.model_labelled and train.markup.name == "mtfl5"
    np.testing.assert_array_equal(test.points, FIVE)


KAGGLE = "nose_tip_x,nose_tip_y,mouth_x,mouth_y,Image\n" + f"1,2,3,4,{'238 ' * 9216}\n" * 4


@pytest.mark.parametrize(
    ("name", "text", "seems"),
    [
        ("training.csv", KAGGLE, "Kaggle's"),
        ("a.xml", "<annotation><object/></annotation>", "Pascal VOC"),
        ("a.json", '{"_via_settings": {}}', "VGG Image Annotator"),
        ("a.json", '[{"img": "a.jpg", "kp": [{"keypointlabels": ["a"]}]}]', "JSON-MIN"),
        ("a.json", '[{"image_id": 1, "keypoints": [1]}]', "COCO results"),
        ("a.txt", "0 0.5 0.5 0.2 0.2\n", "YOLO's boxes"),
        ("label.txt", "# 0--Fair/a.jpg\n1 2 3 4\n", "RetinaFace's without"),
        ("a.xlsx", "PK", "spreadsheet"),
        ("a.mat", "MATLAB", "MATLAB"),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("as_folder", [False, True])
def test_a_file_that_we_do_not_read_is_told_apart_in_a_few_lines(
    tmp_path, name, text, seems, as_folder
):
    write(tmp_path, {name: text})
    with pytest.raises(DataError, match=f"{name}.*{seems}") as raised:
        read_faces(tmp_path if as_folder else tmp_path / name, "all")
    assert len(str(raised.value)) < 600


def test_a_long_list_of_faults_is_cut_and_counted(tmp_path):
    write(tmp_path, {f"{i}.pts": pts_text(FIVE) for i in range(300)})
    with pytest.raises(DataError, match="and 280 more$"):
        read_faces(tmp_path, "all")


@pytest.mark.parametrize(
    "folders", [["afw"], ["ibug"], ["afw", "ibug"], ["images/afw"], ["left/trainset"]]
)
def test_a_publishers_folder_name_hides_no_sibling(tmp_path, folders):
    for folder in (*folders, "mine"):
        write(tmp_path, pair(f"{folder}/a", points(68)))
    assert len(read_faces(tmp_path, "all")) == len(folders) + 1


def test_300w_itself_keeps_its_splits_and_names_what_it_leaves(tmp_path, caplog):
    for folder in ("afw", "ibug", "lfpw/testset", "Test/01_Indoor", "mine"):
        write(tmp_path, pair(f"{folder}/a", points(68)))
    assert [face.split for face in read_faces(tmp_path, "all")] == ["train", "test", "test"]
    assert "mine is no part of the set" in caplog.text


def test_fractions_in_pts_files(tmp_path):
    write(tmp_path, {"a.jpg": "", "a.pts": pts_text(FIVE / 400)})
    with pytest.raises(DataError, match="a.pts: its points are fractions"):
        read_faces(tmp_path, "all")


def test_results_beside_a_label_file_do_not_hide_it(tmp_path):
    results = json.dumps(dict(file="a.jpg", faces=[dict(points=[[1, 2], [3, 4]])]))
    write(tmp_path, {**coco(dict(keypoints=flagged(FIVE))), "results.jsonl": results})
    assert [face.points.tolist() for face in read_faces(tmp_path, "all")] == [FIVE.tolist()]
