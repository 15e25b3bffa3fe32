"""``evaluate`` scores only the faces that a model has not learned from."""

import shutil
from pathlib import Path

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.labels import read_faces, write_pts
from mmdvln.media import read_image, write_image
from mmdvln.scoring.errors_file import read_errors


def scored(folder, *options):
    arguments = ["evaluate", folder, "--model", "m.onnx", "-o", "e.json", "--overwrite", *options]
    if main(arguments):
        return None
    return [Path(image).stem for image in read_errors("e.json")[folder].images]


def test_faces_that_it_was_adapted_on_are_left_out(drawn, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    faces = read_faces(drawn / "data/300w", "all")[:11]
    for index, face in enumerate(faces[:10]):
        write_pts(f"private/alice{index}.pts", face.points)
        shutil.copy(face.image, f"private/alice{index}.jpg")
    assert main(["adapt", "private", "--name", "mine", "-o", "m.onnx"]) == 0
    about = Landmarker("m.onnx").info.to_json()
    assert "alice" not in about and "private" not in about

    assert scored("private", "--markup", "mine") is None
    assert "adapted or trained on all 10 of these faces" in capsys.readouterr().err
    write_pts("mixed/relabelled.pts", faces[0].points + 1)
    shutil.copy(faces[0].image, "mixed/relabelled.jpg")
    for name, face in (("resaved", faces[1]), ("new", faces[10])):
        write_pts(f"mixed/{name}.pts", face.points)
        write_image(f"mixed/{name}.png", read_image(face.image))
    assert scored("mixed", "--markup", "mine") == ["new"]
    assert "2 of the 3 faces, and they are left out" in capsys.readouterr().err
    assert len(scored("mixed", "--markup", "mine", "--include-seen")) == 3
    assert len(scored("mixed", "--markup", "ibug68")) == 3, "adapting taught that one nothing"
