import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from numpy.testing import assert_allclose
from PIL import Image

from mmdvln import Landmarker, __version__
from mmdvln.cli import main
from mmdvln.labels import LabelledFace, read_faces, read_pts, write_faces
from mmdvln.markups import get_markup
from mmdvln.media import VideoReader, VideoWriter, read_image, write_image
from tests.media.films import beep_and_end, film
from tests.runtime import dots
from tests.servers import http_server

FACE = (150, 110, 100)


@pytest.fixture
def predict(dot_model, discs, tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with two photos; gives its status, records and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cv2, "setNumThreads", lambda count: None)
    write_image("in/a.png", dots.scene(FACE))
    write_image("in/sub/顔.PNG", dots.scene())

    def run(*arguments):
        status = main(["predict", "--model", str(dot_model), *arguments])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return run


def write_clip(path):
    with VideoWriter(path, 25) as film:
        for step in range(6):
            film.write(dots.scene((150 + 3 * step, 110, 100)))


def count_frames(path):
    with VideoReader(path) as video:
        return len(list(video))


def test_a_folder(predict):
    for name in ("in/notes.txt", "in/._a.png"):
        Path(name).write_text("not a photo")
    status, (first, second), err = predict("in", "in/a.png", "--markup", "wflw98")
    assert (status, Path(second["file"]), second["faces"]) == (0, Path("in/sub/顔.PNG"), [])
    assert_allclose(first["faces"][0]["points"], dots.truth(*FACE, markup="wflw98"), atol=0.2)
    assert "1 face(s) in 2 image(s) or frame(s); 1 skipped" in err
    assert f"skipped {Path('in/notes.txt')}: " in err and "._a" not in err


def test_it_goes_on_past_bad_files(predict):
    for name in ("in/0.jpg", "in/1.mp4"):
        Path(name).write_text("broken")
    Path("void").mkdir()
    status, records, err = predict("absent.jpg", "void", "in", "-q")
    assert status == 1 and len(records) == 2
    assert all(name in err for name in ("absent.jpg", "void", "0.jpg", "1.mp4"))


def test_exif_rotation_alpha_and_16_bits_give_the_plain_result(predict):
    image = dots.scene(FACE)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(image)[..., ::-1]).save("turned.png", exif=exif)
    cv2.imwrite("alpha.png", cv2.cvtColor(image, cv2.COLOR_BGR2BGRA))
    cv2.imwrite("deep.png", image.astype(np.uint16) * 257)
    _, (plain, *others), _ = predict("in/a.png", "turned.png", "alpha.png", "deep.png")
    assert [record["faces"] for record in others] == [plain["faces"]] * 3


@pytest.mark.parametrize(
    ("name", "start"), [("o.csv", "format_version,"), ("o.json", '{"info"'), ("o.jsonl", '{"form')]
)
def test_the_suffix_picks_the_format_and_files_are_kept(predict, name, start):
    assert predict("in", "-o", name)[:2] == (0, [])
    content = Path(name).read_text("utf-8-sig")
    assert content.startswith(start)
    status, _, err = predict("in/a.png", "-o", name)
    assert status == 2 and "--overwrite" in err
    assert predict("absent.png", "-o", name, "--overwrite")[0] == 1
    assert Path(name).read_text("utf-8-sig") == content and len(list(Path().glob("o.*"))) == 1


def test_pts_beside_the_photos(predict):
    assert predict("in", "--format", "pts", "-o", "in")[0] == 0
    assert_allclose(read_pts("in/a.pts").points, dots.truth(*FACE), atol=0.2)
    status, _, err = predict("in", "--format", "pts", "-o", "in")
    assert status == 1 and "a.pts: already exists" in err


def test_drawings_mirror_the_folder_and_are_not_read_back(predict):
    for _ in range(2):
        status, records, _ = predict("in", "--draw", "in/drawn", "--overwrite")
        assert (status, len(records)) == (0, 2)
    assert (read_image("in/drawn/a.png") != read_image("in/a.png")).any()
    assert Path("in/drawn/sub/顔.PNG").exists()


def test_a_format_that_cannot_be_written_is_drawn_as_png(predict):
    Image.open("in/a.png").save("b.gif")
    Image.open("in/a.png").save("scan", "JPEG")
    assert predict("b.gif", "scan", "--draw", "drawn")[0] == 0
    assert sorted(path.name for path in Path("drawn").iterdir()) == ["b.gif.png", "scan.png"]


def test_a_video(predict):
    write_clip("clip.avi")
    status, records, _ = predict("clip.avi", "--draw", "drawn.mp4", "--max-frames", "5")
    assert status == 0 and count_frames("drawn.mp4") == 5
    assert [(r["frame"], r["faces"][0]["id"]) for r in records] == [(i, 0) for i in range(5)]
    assert_allclose(records[4]["faces"][0]["points"], dots.truth(162, 110, 100), atol=1.5)


def test_ctrl_c_ends_a_camera_run_normally(predict, monkeypatch):
    class Camera:
        def __init__(self, number):
            self.frames = [dots.scene(FACE)] * 3

        def read(self):
            if not self.frames:
                raise KeyboardInterrupt
            return True, self.frames.pop()

        isOpened = set = release = staticmethod(lambda *_: True)
        get = staticmethod(lambda _: 0)

    with monkeypatch.context() as patch:
        patch.setattr(cv2, "VideoCapture", Camera)
        assert predict("--camera", "-o", "o.jsonl", "--draw", "drawn")[0] == 0
    assert len(Path("o.jsonl").read_text().splitlines()) == 3 == count_frames("drawn/camera0.mp4")


def test_ctrl_c_says_where_the_results_are(predict, monkeypatch):
    def read(path):
        if "sub" in path.parts:
            raise KeyboardInterrupt
        return read_image(path)

    monkeypatch.setattr("mmdvln.cli.predict_image.read_image", read)
    status, _, err = predict("in", "-o", "o.json")
    assert status == 130 and "o.partial.json" in err and not Path("o.json").exists()
    assert len(json.loads(Path("o.partial.json").read_text())["annotations"]) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Name images"),
        ("in --markup lapa106", "choose from"),
        ("in -o o.png", "--draw"),
        ("in --format pts", "--out"),
        ("in --draw o.png", "is a folder"),
        ("in/a.png --draw o.mp4", "drawn as one of"),
        ("in --draw in --overwrite", "would replace this input"),
        ("b.partial.avi --draw b.avi", "would replace this input"),
        ("in/a.png a.jpg --format pts -o out", "share this output"),
        ("in --threshold 50", "threshold"),
        ("in --max-frames 0", "--max-frames"),
        ("in --resume", "--out"),
        ("--camera --resume -o o.csv", "--resume is for files"),
        ("in --no-refine", "go with --boxes"),
        ("in --jobs 0", "--jobs"),
        ("in --boxes a.json --whole-image", "not both"),
        ("in --category cat", "labels that --boxes names"),
        ("in --boxes a.json", "a.json does not exist"),
        ("b.partial.avi --boxes a.json", "--boxes is for images"),
        ("in --crops out --margin -1", "--margin"),
        ("in --crops a.jpg", "is a folder"),
        ("a.jpg a.face0.jpg --crops . --overwrite", "could replace"),
    ],
)
def test_mistakes_stop_it_before_any_work(predict, arguments, cause):
    write_image("a.jpg", dots.scene())
    Path("b.partial.avi").touch()
    Path("a.face0.jpg").touch()
    status, records, err = predict(*arguments.split())
    assert (status, records) == (2, []) and cause in err


TWO = ((80, 120, 70), (220, 120, 110))


def write_coco(*boxes, categories=("hand",)):
    """A detector's labels for in/two.png, by its name alone. A box's category is its last value."""
    write_image("in/two.png", dots.scene(*TWO))
    images = [dict(id=1, file_name="two.png"), dict(id=2, file_name="elsewhere.png")]
    annotations = [dict(image_id=1, category_id=box[4], bbox=box[:4]) for box in boxes]
    annotations += [dict(image_id=1, category_id=0, bbox=[0, 0, 9, 9], iscrowd=1)]
    kinds = [dict(id=index, name=name) for index, name in enumerate(categories)]
    labels = dict(images=images, annotations=annotations, categories=kinds)
    Path("boxes.json").write_text(json.dumps(labels))
    return labels


def points(record):
    return [face["points"] for face in record["faces"]]


def hands(*places):
    return [dots.place(dots.shape(dots.HAND), *place) for place in places]


@pytest.mark.parametrize("markup", ["ibug68", "mtfl5"])
@pytest.mark.parametrize("form", ["csv", "coco", "pts", "dlib"])
def test_boxes_come_from_labels_in_any_format_and_markup(predict, form, markup, monkeypatch):
    monkeypatch.delattr("mmdvln.runtime.detection.detector.DetectorNetwork")
    write_image(image := Path("in/two.png"), dots.scene(*TWO))
    labels = [dots.truth(*place, markup=markup) for place in TWO]
    faces = [LabelledFace(image, xy, np.ones(len(xy), bool), get_markup(markup)) for xy in labels]
    name = dict(csv="l.csv", coco="l.json", pts="l", dlib="l.xml")[form]
    write_faces(faces, name, form)
    status, (record,), _ = predict("--boxes", name)
    assert status == 0 and Path(record["file"]).name == "two.png"
    found = sorted(points(record))
    assert_allclose(found, [dots.truth(*place) for place in TWO], atol=0.3)


def test_a_hand_model_takes_cocos_bare_boxes_in_their_order(predict, hand_model):
    labels = write_coco([40, 75, 80, 90, 0], [165, 60, 110, 120, 0])
    labels["annotations"].append(dict(image_id=2, category_id=0, bbox=[0, 0, 9, 9]))
    Path("boxes.json").write_text(json.dumps(labels))
    status, (_, two, _), err = predict("in", "--model", str(hand_model), "--boxes", "boxes.json")
    assert status == 0 and "2 face(s) in 3 image(s) or frame(s); 2 without a box" in err
    assert_allclose(points(two), hands(*TWO), atol=0.4)
    assert [two["faces"][0][key] for key in ("pose", "facing", "eye_opening")] == [None] * 3

    options = ["--model", str(hand_model), "--boxes", "boxes.json"]
    status, _, err = predict(*options)
    assert status == 2 and "boxes.json has no box" in err and "--images" in err
    status, _, err = predict(*options, "--images", "in", "-o", "o.csv", "--draw", "drawn")
    assert status == 1 and "elsewhere.png" in err and Path("drawn/two.png").is_file()
    assert_allclose([face.points for face in read_faces("o.csv", "all")], hands(*TWO), atol=0.4)
    status, _, err = predict("in", *options, "-o", "boxes.json", "--overwrite")
    assert status == 2 and "would replace this input" in err


@pytest.mark.parametrize(
    ("flag", "refine"), [("-q", None), ("--refine", True), ("--no-refine", False)]
)
def test_boxes_are_refined_as_in_python(predict, dot_model, flag, refine):
    write_coco([45, 85, 70, 70, 0], [125, 25, 190, 190, 0])
    _, (record,), _ = predict("in/two.png", "--boxes", "boxes.json", flag)
    boxes = [(45, 85, 115, 155), (125, 25, 315, 215)]
    faces = Landmarker(dot_model)("in/two.png", boxes, refine=refine)
    assert points(record) == [face.to_dict()["points"] for face in faces]


def test_a_category_must_be_chosen_and_a_bad_box_loses_no_other(predict):
    boxes = [[30, 70, 100, 100, 0], [150, 45, 140, 150, 1], [5, 5, 0, 9, 1], [5, 5, None, 9, 1]]
    write_coco(*boxes, categories=("chair", "face"))
    status, _, err = predict("in/two.png", "--boxes", "boxes.json")
    assert status == 2 and "boxes.json: choose its boxes with --category, from chair, face" in err
    status, (record,), err = predict("in/two.png", "--boxes", "boxes.json", "--category", "face")
    assert status == 1 and "3: its box has no area" in err and "4: its bbox must be" in err
    assert_allclose(points(record), [dots.truth(*TWO[1])], atol=0.3)


def test_the_whole_image_or_frame_as_the_box(predict, hand_model):
    write_clip("clip.avi")
    status, _, err = predict("in/a.png", "--model", str(hand_model))
    assert status == 2 and "hand is not a markup of faces" in err and "--whole-image" in err
    arguments = ["in/a.png", "clip.avi", "--whole-image"]
    status, (photo, *frames), _ = predict(*arguments, "--model", str(hand_model))
    assert (status, len(frames)) == (0, 6)
    assert_allclose(points(photo), hands(FACE), atol=3)
    assert_allclose(points(frames[5]), hands((165, 110, 100)), atol=3)


def test_it_says_when_every_fit_was_rejected_and_its_advice_works(predict, weak_model):
    write_clip("clip.avi")
    status, records, err = predict("in", "clip.avi", "-q")
    assert status == 0 and not any(map(points, records))
    assert "in 7 image(s) or frame(s)" in err and "dots.onnx was rejected" in err
    for advice in ("--threshold 0.25", "--whole-image"):
        assert advice in err
        _, (record,), said = predict("in/a.png", *advice.split())
        assert len(points(record)) == 1 and "rejected" not in said


@pytest.mark.slow
def test_python_dash_m():
    command = [sys.executable, "-m", "mmdvln", "--version"]
    assert subprocess.check_output(command, text=True).strip() == f"mmdvln {__version__}"


def test_phone_photos_and_an_animation(predict):
    import pillow_heif

    pillow_heif.register_heif_opener()
    photo, moved = Image.open("in/a.png"), Image.fromarray(dots.scene((160, 110, 100))[..., ::-1])
    for name in ("b.HEIC", "c.avif"):
        photo.save(f"in/{name}", quality=95)
    photo.save("in/d.gif", append_images=[moved])
    status, records, _ = predict("in", "--draw", "drawn")
    found = [(Path(r["file"]).name, r["frame"], len(r["faces"])) for r in records[1:5]]
    assert found == [("b.HEIC", None, 1), ("c.avif", None, 1), ("d.gif", 0, 1), ("d.gif", 1, 1)]
    assert status == 0 and count_frames("drawn/d.gif.mp4") == 2


def test_crops(predict):
    write_clip("in/clip.avi")
    for _ in range(2):
        status, records, _ = predict("in", "--crops", "in/out", "--margin", "0.1", "--overwrite")
        assert (status, len(records)) == (0, 8)
    names = sorted(path.name for path in Path("in/out").iterdir())
    assert names == ["a.face0.png", *(f"clip.avi.00000{frame}.face0.jpg" for frame in range(6))]
    assert_allclose(read_image("in/out/a.face0.png").shape[:2], 120, atol=2)
    status, records, err = predict("in/a.png", "--crops", "in/out")
    assert (status, len(records)) == (1, 1) and "a.face0.png: already exists" in err


def test_the_measures_are_in_every_result_file(predict):
    write_clip("clip.avi")
    face = predict("clip.avi")[1][0]["faces"][0]
    assert 0.2 < face["eye_opening"]["left"] < 0.4 and face["quality"] > 0.9
    assert (face["eyes_closed"], face["blinks"]) == (False, 0)
    assert predict("clip.avi", "-o", "o.json")[0] == predict("clip.avi", "-o", "o.csv")[0] == 0
    annotation = json.loads(Path("o.json").read_text())["annotations"][0]
    row = next(csv.DictReader(Path("o.csv").read_text("utf-8-sig").splitlines()))
    for key in ("quality", "mouth_opening", "eyes_closed", "blinks"):
        assert annotation[key] == float(row[key]) == face[key]
    eyes = {side: float(row[f"{side}_eye_opening"]) for side in ("left", "right")}
    assert annotation["eye_opening"] == eyes == face["eye_opening"]


def test_a_stream_is_named_without_its_password_and_drawn_with_its_sound(predict):
    content = film(Path("a.mkv"), sound=1.6).read_bytes()
    with http_server(lambda request: (200, {"Content-Length": len(content)}, content)) as server:
        status, records, err = predict(f"http://me:secret@{server}/a.mkv", "--draw", "o.mp4")
    assert (status, len(records), records[0]["file"]) == (0, 40, f"http://{server}/a.mkv")
    assert "secret" not in err and beep_and_end("o.mp4")[0] == pytest.approx(1, abs=0.06)


def test_ffmpeg_says_nothing_of_its_own(dot_model, discs, tmp_path, capfd):
    path = film(tmp_path / "cut.mts", codec="mpeg2video", tiles=6)
    with av.open(str(path)) as clip:
        torn = max([one for one in clip.demux() if one.pos][20:], key=lambda one: one.size)
    path.write_bytes(path.read_bytes()[: torn.pos + torn.size // 2])
    arguments = ["--model", str(dot_model), "-q", "--draw", str(tmp_path / "o.mp4")]
    assert main(["predict", str(path), *arguments]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "cut.mts: damaged or truncated" in line


@pytest.mark.slow
def test_jobs_give_the_same_results_in_the_same_order(tmp_path, capsys):
    portrait = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    for index in range(10):
        write_image(tmp_path / f"in/{index}.jpg", portrait[10 * index : 450])
    (tmp_path / "in/4.jpg").write_text("broken")
    said = []
    for jobs in "12":
        arguments = ["-q", "--jobs", jobs, "--crops", str(tmp_path / jobs)]
        assert main(["predict", str(tmp_path / "in"), *arguments]) == 1
        said.append(capsys.readouterr())
        assert len(list((tmp_path / jobs).iterdir())) == 9
    assert said[0] == said[1] and "4.jpg: not an image" in said[1].err


@pytest.mark.slow
def test_after_sigterm_the_drawn_clip_plays_with_its_sound(tmp_path):
    clip = film(tmp_path / "a.mkv", range(750), sound=30, max_interleave_delta="0")
    command = [sys.executable, "-m", "mmdvln", "predict", clip, "-q", "--draw", tmp_path / "o.mp4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for _ in range(40):
            process.stdout.readline()
        process.terminate()
        process.communicate()
    frames = count_frames(tmp_path / "o.partial.mp4")
    assert process.returncode == 128 + signal.SIGTERM and 39 <= frames < 750
    assert_allclose(beep_and_end(tmp_path / "o.partial.mp4"), (1, frames / 25), atol=0.15)


@pytest.mark.filterwarnings("error")
def test_a_blue_face_in_a_file_is_not_blamed_on_channels(tmp_path):
    portrait = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    write_image(tmp_path / "blue.jpg", portrait[..., ::-1])
    assert main(["predict", str(tmp_path / "blue.jpg"), "-q"]) == 0
