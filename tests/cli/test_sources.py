"""What the predict command makes of streams' secrets, pages and changes of size."""

from pathlib import Path

import cv2
import pytest

from mmdvln.cli import main
from mmdvln.cli.sources import find_sources
from mmdvln.labels import DataError, read_faces
from tests.cli.test_predict import FACE, predict, write_clip  # noqa: F401
from tests.media.test_shown_video import clip
from tests.media.test_video import read
from tests.runtime import dots
from tests.servers import http_server


def test_no_secret_reaches_results_messages_or_names(predict):  # noqa: F811
    write_clip("a.mkv")
    content = Path("a.mkv").read_bytes()
    with http_server(lambda _: (200, {"Content-Length": len(content)}, content)) as server:
        good = [f"http://me:se#cret@{server}/a.mkv?pwd=secret&channel={n}" for n in (1, 2)]
        bad = [f"me:secret@{server}/b", f"{server}/c?{'secret' * 50}", "http://me:secret"]
        status, records, err = predict(*good, *bad, "--crops", "out", "--draw", "out")
    assert (status, len(records), records[0]["file"]) == (1, 12, f"http://{server}/a.mkv")
    assert f"{server}/b: no such file" in err and f"{server}/c: no such file" in err
    written = list(Path("out").iterdir())
    assert len(written) == 14 and "cret" not in f"{records} {err} {written}"


def test_streams_that_differ_only_in_their_queries_are_numbered():
    urls = [f"rtsp://127.0.0.1/door?channel={number}" for number in (1, 2, 1)]
    found = [(one.origin, one.address) for one in find_sources(urls, [], print, print)]
    assert found == [(urls[0], "rtsp://127.0.0.1/door"), (urls[1], "rtsp://127.0.0.1/door#2")]


def test_every_page_of_a_tiff_is_searched(predict):  # noqa: F811
    pages = dots.scene(), dots.scene(FACE), dots.scene(FACE, (270, 190, 60)), dots.scene(width=200)
    cv2.imwritemulti("a.tif", pages)
    status, records, _ = predict("a.tif", "--draw", "out")
    assert status == 0 and len(read("out/a.tif.mp4")) == 4
    assert [(r["frame"], len(r["faces"])) for r in records] == [(0, 0), (1, 1), (2, 2), (3, 0)]


@pytest.mark.parametrize("out", ["a.jsonl", "a.csv", "a.json"])
def test_a_later_pages_face_does_not_read_back_on_the_first(predict, out):  # noqa: F811
    cv2.imwritemulti("a.tif", [dots.scene(FACE), dots.scene((270, 190, 60)), dots.scene()])
    assert predict("a.tif", "-o", out)[0] == 0
    with pytest.raises(DataError, match=r"frame 1 of a\.tif") as raised:
        read_faces(out, "all")
    assert "frame 0" not in str(raised.value) and "frame 2" not in str(raised.value)


@pytest.mark.parametrize("words", [["a.jpg", "-q", "{}"], ["a.jpg", "--format={}"], ["-j", "{}"]])
def test_a_mistaken_command_line_is_quoted_without_its_password(words, capsys):
    url = "rtsp://me:hunter2@127.0.0.1/door?key=hunter2"
    with pytest.raises(SystemExit):
        main(["predict", *(word.format(url) for word in words)])
    message = capsys.readouterr().err
    assert "rtsp://127.0.0.1/door" in message and "hunter2" not in message


def test_a_clip_that_changes_size_is_drawn_and_keeps_its_face(predict):  # noqa: F811
    small, large = dots.scene(FACE), dots.scene((300, 220, 200), width=640, height=480)
    parts = clip(Path("1.ts"), small).read_bytes(), clip(Path("2.ts"), large).read_bytes()
    Path("a.ts").write_bytes(b"".join(parts))
    status, records, _ = predict("a.ts", "--draw", "drawn.mp4")
    assert status == 0 and [face["id"] for r in records for face in r["faces"]] == [0] * 10
    assert [record["width"] for record in records] == [320] * 5 + [640] * 5
    assert [frame.image.shape for frame in read("drawn.mp4")] == [small.shape] * 10


def test_label_names_what_it_passes_over(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cv2.imwritemulti("a.tif", [dots.scene(), dots.scene(FACE)])
    Path("teacher.py").touch()
    options = "--teacher", "teacher.py", "--markup", "ibug68", "-o", "a.csv"
    assert main(["label", "a.tif", *options]) == 2
    assert "skipped a.tif: it has several frames or pages" in capsys.readouterr().err
