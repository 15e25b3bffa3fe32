import pytest

from mmdvln.cli import main
from mmdvln.labels import write_pts
from mmdvln.markups import markup_names
from mmdvln.media import read_image, write_image
from tests.runtime import dots


@pytest.fixture
def markups(dot_model, discs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(arguments=""):
        status = main(["markups", "--model", str(dot_model), *arguments.split()])
        return status, "".join(capsys.readouterr())

    return run


def test_the_list_says_which_the_model_has(markups):
    rows = {line.split()[0]: line.split()[1:] for line in markups()[1].splitlines()[1:]}
    assert list(rows) == markup_names()
    assert rows["ibug68"] == ["68", "full", "yes", "(default)"]
    assert rows["menpo39"] == ["39", "profile", "no"]


def test_one_markups_parts(markups):
    assert ["left_eye", "42-47"] in [line.split() for line in markups("ibug68")[1].splitlines()]


@pytest.mark.parametrize(
    "arguments", ["cfp30", "ibug68 --image a.png", "menpo39 --points a.pts --image a.png"]
)
def test_charts(markups, arguments):
    write_image("a.png", dots.scene((150, 110, 100)))
    write_pts("a.pts", dots.truth(150, 110, 100, markup="menpo39"))
    assert markups(f"{arguments} --draw chart.png")[0] == 0
    assert (read_image("chart.png") == (40, 40, 220)).all(axis=2).sum() > 500
    assert "already exists" in markups(f"{arguments} --draw chart.png")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ibug69", "ibug68"),
        ("--draw c.png", "Name the markup"),
        ("lapa106 --draw c.png", "--points"),
        ("wflw98 --draw c.png --points a.pts", "a.pts: has 68 points"),
        ("ibug68 --draw c.png --image a.png", "a.png: no face"),
    ],
)
def test_mistakes(markups, arguments, cause):
    write_image("a.png", dots.scene())
    write_pts("a.pts", dots.truth(150, 110, 100))
    status, text = markups(arguments)
    assert status == 2 and cause in text
