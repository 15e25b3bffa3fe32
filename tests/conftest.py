import os
import shutil
import signal
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ARCHIVES = ROOT.parent / "shared" / "faces"
SETS = ("300w", "cfp", "helen194", "merl_rav", "mtfl", "photos", "scut86", "wflw", "yunet.onnx")
SETS += ("groups", "no_people", "videos")
NO_DATA = "the real faces are in neither data/ nor ../shared/faces"


def is_worker(config):
    return hasattr(config, "workerinput")


def skipped_for_want_of_data(config):
    """Under pytest-xdist, the controller's reporter has heard from every worker."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    return sum(NO_DATA in str(report.longrepr) for report in reporter.stats.get("skipped", ()))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_sessionfinish(session):
    if is_worker(session.config):
        return
    if os.environ.get("MMDVLN_REQUIRE_DATA") and skipped_for_want_of_data(session.config):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    """After pytest's own last line."""
    if is_worker(config):
        return
    count = skipped_for_want_of_data(config)
    verdict = ", which fails CI" if count and os.environ.get("MMDVLN_REQUIRE_DATA") else ""
    print(f"{count} tests were skipped for want of data{verdict}" + f": {NO_DATA}" * bool(count))


@pytest.fixture
def ctrl_c_is_heeded():
    """A shell starts its background jobs with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """A folder with the real sets: the project's own data/, or the archives beside the checkout."""
    if all((ROOT / "data" / name).exists() for name in SETS):
        return ROOT / "data"
    if not (ARCHIVES / "300w.tar.gz").is_file():
        pytest.skip(NO_DATA)
    folder = tmp_path_factory.mktemp("real")
    for archive in ARCHIVES.glob("*.tar.gz"):
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    shutil.copy(ARCHIVES / "yunet.onnx", folder)
    return folder


@pytest.fixture(scope="session")
def own_faces(real_data, tmp_path_factory):
    """A user's folder: 60 of SCUT's training faces under other names, half of them in test/."""
    from mmdvln.labels import read_faces, write_pts

    folder = tmp_path_factory.mktemp("own") / "faces"
    for index, face in enumerate(read_faces(real_data / "scut86")[::28][:60]):
        image = folder / ("test" if index % 2 else "") / f"face{index}.jpg"
        write_pts(image.with_suffix(".pts"), face.points)
        shutil.copy(face.image, image)
    return folder


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A folder to run configs in: its data/ holds small drawn sets as 300w, sfl and pfl."""
    pytest.importorskip("mmpose")
    from mmdvln.datasets.synthetic import draw_dataset

    folder = tmp_path_factory.mktemp("drawn")
    draw_dataset(folder / "data", faces=80)
    return folder
