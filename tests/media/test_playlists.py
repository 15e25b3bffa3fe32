"""HLS, and the certificates of every server that a stream leads to."""

import os
import shutil
import signal
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest

from mmdvln.media import VideoReader
from tests.media.films import film, number_of
from tests.media.test_video import read
from tests.servers import http_server

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")

KEY = b"0123456789abcdef"


def openssl(*words, **options):
    return subprocess.run(["openssl", *words], check=True, capture_output=True, **options).stdout


def playlist(*lines, end="#EXT-X-ENDLIST"):
    entries = (line if line.startswith("#") else f"#EXTINF:0.4,\n{line}" for line in lines)
    return "\n".join(["#EXTM3U", "#EXT-X-TARGETDURATION:1", *entries, end]).encode()


def master(*variants):
    entries = (f"#EXT-X-STREAM-INF:BANDWIDTH=1\n{variant}\n" for variant in variants)
    return f"#EXTM3U\n{''.join(entries)}".encode()


class Site:
    """The same files on a trusted server, an untrusted one and one without TLS.

    A file is bytes, the address that it has moved to, or a function that answers the request.
    """

    def __init__(self, files):
        self.files, self.asked = files, []

    @contextmanager
    def serving(self, tls):
        def answer(request):
            self.asked.append(address)
            file = self.files.get(urlsplit(request.path).path[1:])
            file = file(request) if callable(file) else file
            if not isinstance(file, bytes):
                return (
                    file
                    if isinstance(file, tuple)
                    else (302 if file else 404, {"Location": file}, b"")
                )
            first, _, last = request.headers.get("Range", "bytes=0-")[6:].partition("-")
            body = file[int(first) : int(last) + 1] if last else file
            return 206 if last else 200, {"Content-Length": len(body)}, body

        with http_server(answer, tls) as server:
            address = f"https://localhost:{server.partition(':')[2]}" if tls else f"http://{server}"
            yield address


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder, site = tmp_path_factory.mktemp("site"), Site({})
    whole = film(folder / "a.ts", range(20), "mpeg2video").read_bytes()
    middle = len(whole) // 376 * 188
    site.segments = {"1.ts": whole[:middle], "2.ts": whole[middle:], "whole.ts": whole, "key": KEY}
    with ExitStack() as stack:
        for name in ("trusted", "untrusted"):
            pem, tls = folder / name, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            make = (
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
            )
            openssl(*make.split(), "-keyout", f"{pem}.key", "-out", pem)
            tls.load_cert_chain(pem, f"{pem}.key")
            setattr(site, name, stack.enter_context(site.serving(tls)))
        site.plain, site.certificate = stack.enter_context(site.serving(None)), folder / "trusted"
        yield site


@pytest.fixture
def site(servers, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(servers.certificate))
    servers.files, servers.asked = dict(servers.segments), []
    return servers


def assert_whole(url):
    numbers = [number_of(frame.image) for frame in read(url, retries=0)]
    assert numbers == pytest.approx(list(range(20)), abs=1)


def test_a_file_is_read_only_from_a_trusted_server(site):
    assert_whole(f"{site.trusted}/whole.ts")
    site.files["moved.ts"] = f"{site.untrusted}/whole.ts"
    for url in (f"{site.untrusted}/whole.ts", f"{site.trusted}/moved.ts", f"{site.plain}/moved.ts"):
        with pytest.raises(ValueError, match=".ts: cannot be read"):
            read(url)
    assert site.untrusted not in site.asked


def test_variants_on_another_server_after_a_redirection(site):
    site.files["old/a.m3u8"] = f"{site.trusted}/a.m3u8"
    site.files["a.m3u8"] = master("sub/b.m3u8", "gone.m3u8")
    site.files["sub/b.m3u8"] = playlist("../1.ts", "/2.ts?token=1")
    assert_whole(f"{site.plain}/old/a.m3u8")


def test_encrypted_segments_and_parts_of_a_file(site):
    first, second = site.files["1.ts"], site.files["2.ts"]
    cipher = f"enc -aes-128-cbc -K {KEY.hex()} -iv {1:032x}"
    site.files["locked.ts"] = openssl(*cipher.split(), input=first)
    site.files["a.m3u8"] = playlist(
        f'#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0x{1:032x}',
        "locked.ts",
        "#EXT-X-KEY:METHOD=NONE",
        f"#EXT-X-BYTERANGE:{len(second)}@{len(first)}",
        "whole.ts",
    )
    assert_whole(f"{site.trusted}/a.m3u8")


def test_a_password_goes_to_the_playlists_own_server_alone(site):
    def guarded(content):
        refusal = 401, {"WWW-Authenticate": 'Basic realm="a"', "Content-Length": 0}, b""
        return lambda request: (
            content if request.headers["Authorization"] == "Basic YTpiI2M=" else refusal
        )

    site.files["a.m3u8"] = guarded(playlist("1.ts", f"{site.trusted}/2.ts"))
    site.files["1.ts"] = guarded(site.files["1.ts"])
    url = site.plain.replace("//", "//a:b#c@") + "/a.m3u8"
    assert_whole(url)
    site.files["2.ts"] = guarded(site.files["2.ts"])
    with pytest.raises(ValueError, match="2.ts: the server answered 401"):
        read(url, retries=0)


@pytest.mark.parametrize("named", ["segment", "later", "key", "map", "variant", "redirection"])
def test_what_a_playlist_names_on_an_untrusted_server_is_refused(site, named, capfd):
    other = f"{site.untrusted}/2.ts?token=secret"
    site.files["moved.ts"] = other
    site.files["a.m3u8"] = {
        "segment": playlist(other),
        "later": playlist(*["whole.ts"] * 12, other),
        "key": playlist(f'#EXT-X-KEY:METHOD=AES-128,URI="{other}"', "1.ts"),
        "map": playlist(f'#EXT-X-MAP:URI="{other}"', "1.ts"),
        "variant": master(other),
        "redirection": playlist("moved.ts"),
    }[named]
    with pytest.raises(ValueError, match="a.m3u8: .*ts: its certificate is not trusted") as error:
        read(f"{site.trusted}/a.m3u8", retries=0)
    assert site.untrusted not in site.asked
    assert "secret" not in str(error.value) + capfd.readouterr().err


def test_a_secure_playlist_leads_to_no_file_and_no_plain_server(site, tmp_path):
    (tmp_path / "a.ts").write_bytes(site.files["whole.ts"])
    for segment in (f"{site.plain}/whole.ts", (tmp_path / "a.ts").as_uri()):
        site.files["a.m3u8"] = playlist(segment)
        with pytest.raises(ValueError, match="no server whose certificate can be checked"):
            read(f"{site.trusted}/a.m3u8")
    assert site.plain not in site.asked


def test_other_kinds_of_playlist_are_refused(site):
    site.files["a.ffconcat"] = b"ffconcat version 1.0\nfile whole.ts\n"
    with pytest.raises(ValueError, match="a.ffconcat: cannot be read"):
        read(f"{site.trusted}/a.ffconcat")


def test_a_live_playlist_is_followed_to_its_end(site):
    versions = [playlist("1.ts", end="")] * 2 + [playlist("1.ts", "2.ts")]
    site.files["a.m3u8"] = lambda _: versions.pop(0)
    with VideoReader(f"{site.plain}/a.m3u8") as video:
        assert video.live and len(list(video)) == 20


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_ctrl_c_during_a_download_is_not_lost(site, ctrl_c_is_heeded):
    site.files["a.m3u8"] = playlist(*["whole.ts"] * 12, "last.ts")
    site.files["last.ts"] = lambda _: os.kill(os.getpid(), signal.SIGINT) or site.files["whole.ts"]
    with pytest.raises(KeyboardInterrupt):
        read(f"{site.plain}/a.m3u8")
