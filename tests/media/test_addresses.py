import base64
import traceback
from pathlib import Path

import pytest

from mmdvln.media import VideoReader, as_bgr
from mmdvln.media.addresses import public_name, public_url
from tests.media.films import film
from tests.media.test_video import read
from tests.servers import http_server


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://cam/door?user=me&pwd=secret#top", "rtsp://cam/door"),
        ("rtsp://me:se#c/r?et@cam:554/door?key=secret", "rtsp://cam:554/door"),
        ("rtsp://me:12#34@cam/door", "rtsp://cam/door"),
        ("rtsp://me:p@ss/word@10.0.0.1/door", "rtsp://10.0.0.1/door"),
        ("rtsp://me@example.com:secret@[::1]:554/door", "rtsp://[::1]:554/door"),
        ("http://10.0.0.1:80/a?pwd=se@cret", "http://10.0.0.1:80/a"),
        ("http://cam:80/a?user=me@example.com&pwd=secret", "http://cam:80/a"),
        ("https://example.com/@me/a@2x.mp4", "https://example.com/@me/a@2x.mp4"),
        ("rtsp://cam/user=me_password=secret_channel=1.sdp", "rtsp://cam/"),
        ("http://cam/a.mp4;session=secret", "http://cam/a.mp4"),
        ("rtsp://office/me:secret@cam/door", "rtsp://office/me"),
        ("http://cam:80/a?pwd=se@cret", "http://..."),
        ("http://relay:80/a?src=rtsp://me:secret@10.0.0.1/door", "http://..."),
        ("rtsp://me:secret", "rtsp://..."),
    ],
)
def test_a_stream_is_named_by_its_host_and_path(url, shown):
    assert public_url(url) == shown


@pytest.mark.parametrize("name", ["a@2x.png", r"C:\in\a@2x.png", "img??.jpg", "12:30 #1.mkv"])
def test_a_files_name_is_shown_whole(name):
    assert public_name(name) == name


@pytest.mark.parametrize("reader", [VideoReader, as_bgr])
@pytest.mark.parametrize(
    "source",
    [
        "me:secret@127.0.0.1/door",
        "//me:secret@127.0.0.1/door",
        "127.0.0.1/door?secret",
        " rtsp://me:secret@127.0.0.1/door",
        "rstp://me:#secret@127.0.0.1/door",
        Path("rtsp://me:secret@127.0.0.1/door"),
    ],
)
def test_a_mistyped_url_is_named_without_its_secret(reader, source):
    with pytest.raises((FileNotFoundError, ValueError), match="127.0.0.1/door: no such") as error:
        reader(source)
    assert "secret" not in "".join(traceback.format_exception(error.value, limit=0))


@pytest.mark.parametrize("password", ["s#e/cr?et", "12/se@cret", "se%2Fcret"])
def test_the_server_gets_the_whole_password_and_the_query(tmp_path, password):
    content = film(tmp_path / "a.mkv", range(3)).read_bytes()
    login = base64.b64encode(f"me:{password.replace('%2F', '/')}".encode()).decode()

    def answer(request):
        if (request.headers["Authorization"], request.path) != (f"Basic {login}", "/a.mkv?k=1"):
            return 401, {"WWW-Authenticate": 'Basic realm="a"', "Content-Length": 0}, b""
        return 200, {"Content-Length": len(content)}, content

    with http_server(answer) as server:
        assert len(read(f"http://me:{password}@{server}/a.mkv?k=1")) == 3
        with pytest.raises(ValueError, match=f"^http://{server}/b.mkv: .*401") as error:
            read(f"http://me:{password}@{server}/b.mkv?k=secret")
    assert "cret" not in "".join(traceback.format_exception(error.value, limit=0))
