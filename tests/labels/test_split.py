import pytest

from mmdvln.labels import DataError, read_faces
from mmdvln.labels.splits import in_validation, photo_group, split_of
from tests.labels.labels import names, pair, points, rows, write


def groups(root, split, **options):
    return {face.group for face in read_faces(root, split, **options)}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("helen/trainset/296814969_2.jpg", "helen/testset/296814969_3.jpg"),
        ("helen/testset/30427236_1.jpg", "train/images/HELEN_30427236_2_0.jpg"),
        ("afw/134212_1.jpg", "train/images/AFW_134212_2_3.jpg"),
        ("lfpw/testset/image_0001.png", "val/images/LFPW_image_test_0001_4.jpg"),
        ("ibug/image_092 _01.jpg", "train/images/IBUG_image_092_02_1.jpg"),
        ("left/testset/image20056_1.jpg", "AFLW/0001-image20056.jpg"),
        ("fddb__image7_0.jpg", "fddb__image7_1.jpg"),
        ("0--Parade/0_Parade_Parade_0_960.jpg", "0_Parade_Parade_0_960_485.jpg"),
    ],
)
def test_one_photo_has_one_group_in_every_dataset(one, other):
    assert photo_group(one) == photo_group(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("lfpw/trainset/image_0001.png", "lfpw/testset/image_0001.png"),
        ("face_1.jpg", "face_2.jpg"),
        ("aflw__face_39822.jpg", "aflw__face_39823.jpg"),
        ("0_Parade_Parade_0_960.jpg", "0_Parade_Parade_0_961.jpg"),
    ],
)
def test_different_photos_stay_apart(one, other):
    assert photo_group(one) != photo_group(other)


@pytest.mark.parametrize(
    ("split", "folders"),
    [
        ("test", ["test", "Testing", "x/testset", "test_images", "my-test-data", "test2017"]),
        ("val", ["val", "valid", "Validation", "val2017"]),
        ("train", ["trainset", "contest", "festival", "valerie", "train/test"]),
    ],
)
def test_folder_names_give_the_split(split, folders):
    assert [split_of(f"{folder}/test.pts") for folder in folders] == [split] * len(folders)


def test_validation_takes_its_share_and_grows_without_reshuffling():
    def held_out(fraction, seed):
        return {n for n in range(4000) if in_validation(f"photo{n}", fraction, seed)}

    assert len(held_out(0.1, 0)) == pytest.approx(400, abs=60)
    assert held_out(0.05, 0) < held_out(0.1, 0)
    assert len(held_out(0.1, 0) & held_out(0.1, 1)) < 80


@pytest.fixture
def two_sets(tmp_path):
    """300-W and LaPa with photos in common, of which 300-W tests on number 10000."""
    files = pair("300w/helen/testset/10000_9", points(68))
    for photo in range(10000, 10030):
        for face in (1, 2):
            files.update(pair(f"300w/helen/trainset/{photo}_{face}", points(68)))
        files[f"lapa/train/landmarks/HELEN_{photo}_1_0.txt"] = "106\n" + rows(points(106))
        files[f"lapa/train/images/HELEN_{photo}_1_0.jpg"] = ""
    return write(tmp_path, files)


@pytest.mark.parametrize("seed", range(3))
def test_no_photo_is_on_both_sides_in_or_across_datasets(two_sets, seed):
    options = {"val_fraction": 0.3, "seed": seed, "tested_in": [two_sets / "300w"]}
    train, val = (groups(two_sets / "300w", split, **options) for split in ("train", "val"))
    assert not train & val
    assert train | val == {f"flickr/{photo}" for photo in range(10001, 10030)}
    assert groups(two_sets / "lapa", "train", **options) == train
    assert groups(two_sets / "lapa", "val", **options) == val


def test_another_sets_test_photos_stay_unless_it_is_named(two_sets):
    assert "flickr/10000" in groups(two_sets / "lapa", "train", val_fraction=0)


def test_a_folders_own_validation_faces_are_used(tmp_path):
    write(tmp_path, {**pair("train/a", points(5)), **pair("val/b", points(5))})
    assert names(read_faces(tmp_path, "train", val_fraction=0.99)) == ["a.jpg"]
    assert names(read_faces(tmp_path, "val")) == ["b.jpg"]


def test_real_helen_photos_are_on_one_side_in_both_their_datasets(real_data):
    train, held_out = set(), set()
    for root in (real_data / "300w", real_data / "helen194"):
        train |= groups(root, "train")
        held_out |= groups(root, "val") | groups(root, "test")
    assert "flickr/296814969" in held_out
    assert not train & held_out


@pytest.mark.parametrize("name", ["image00001", "20240101_1", "3_Party_Party_3_17"])
@pytest.mark.parametrize("held", ["test", "val"])
@pytest.mark.parametrize("table", [False, True])
def test_a_name_alone_does_not_make_two_photos_one(tmp_path, name, held, table):
    for split in ("train", held):
        text = f"file,x0,y0,x1,y1\n{name}.jpg,1,2,3,4\n"
        labels = {"labels.csv": text} if table else pair(name, points(5))
        write(tmp_path / split, {**labels, f"{name}.jpg": f"{split:5}"})
    assert [face.image.parent.name for face in read_faces(tmp_path, "train", val_fraction=0)] == [
        "train"
    ]
    write(tmp_path, {f"{held}/{name}.jpg": "train"})  # Now it is a copy.
    with pytest.raises(DataError, match="no faces for the train split"):
        read_faces(tmp_path, "train", val_fraction=0)


def test_a_path_that_another_set_uses_too_is_another_photo(tmp_path):
    for name, split in (("mine", "train"), ("theirs", "test")):
        write(
            tmp_path / name,
            {"a.jpg": name, "t.csv": f"file,x0,y0,x1,y1,split\na.jpg,1,2,3,4,{split}"},
        )
    options = dict(val_fraction=0, tested_in=[tmp_path / "theirs"])
    assert names(read_faces(tmp_path / "mine", **options)) == ["a.jpg"]
    write(tmp_path, {"theirs/a.jpg": "mine"})
    with pytest.raises(DataError, match="no faces for the train split"):
        read_faces(tmp_path / "mine", **options)
