"""Write a YOLO-pose dataset: ``images/train``, ``labels/train`` and so on, and a data.yaml."""

from __future__ import annotations

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mmdvln.files.folders import under, walk
from mmdvln.files.writing import claim, locked, naming, uninterrupted
from mmdvln.geometry import tight_box
from mmdvln.labels.face import FORMAT_VERSION, LabelledFace
from mmdvln.labels.folder_output import STAGING
from mmdvln.labels.output import MARKUP_FILE, Output, Picture, Write, markup_text, needs_definition
from mmdvln.labels.splits import split_of

OURS = "mmdvln"  # Ultralytics ignores the keys that it does not know.

_DESCRIPTION = "data.yaml"
_SPLITS = ("train", "val", "test")


@contextmanager
def write_yolo(out: Output) -> Iterator[Write]:
    """The format's ``write``. What a stopped model had found stays as a dataset in ``.partial``."""
    if out.path is None or out.path.is_file():
        raise FileExistsError("This format is a folder of images and labels; name one with --out")
    out.path.mkdir(parents=True, exist_ok=True)
    with locked(out.path / STAGING):
        dataset = _Dataset(out.path, out)
        try:
            yield dataset.write
        except BaseException:
            if dataset.splits and out.predicting:
                dataset.describe()
            elif dataset.splits:
                shutil.rmtree(dataset.staging)
            raise
        if dataset.splits:
            dataset.commit()


class _Dataset:
    def __init__(self, root: Path, out: Output) -> None:
        self.root, self.staging, self.out = root, root / STAGING, out
        out.claim_partial(self.staging)
        self.splits: set[str] = set()
        self._by_model = False
        owners: dict[Path, Path] = {}
        for picture in out.planned:
            name = self._name(picture)
            if (other := owners.setdefault(self._label(name), picture.path)) != picture.path:
                raise ValueError(f"{picture.path} and {other} would share a .txt file; rename one")
            copy = root / "images" / name
            if copy.exists() and not filecmp.cmp(copy, picture.path, shallow=False):
                raise FileExistsError(f"{copy}: another image is there already")
        self._old = set(walk(root / "labels", {".txt"}))
        for path in (root / _DESCRIPTION, *sorted(self._old)):
            claim(path, out.overwrite)
        self._check_none_stays(set(owners))
        self._replaced: set[Path] = set()
        self._define = needs_definition(under(root, MARKUP_FILE), out, name_suffices=False)

    def write(self, picture: Picture) -> None:
        name = self._name(picture)
        self._replaced |= {self._label(name)} & self._old
        if not picture.faces:
            return
        rows = "".join(_row(face, picture.size, self.out) for face in picture.faces)
        with uninterrupted():
            if not self.splits:
                shutil.rmtree(self.staging, ignore_errors=True)
            self.splits.add(name.parts[0])
            self._by_model |= any(face.model_labelled for face in picture.faces)
            self._stage(self._label(name), rows.encode())
            self._stage(self.root / "images" / name, picture.path.read_bytes())

    def describe(self) -> None:
        import yaml

        markup = self.out.markup
        first = min(self.splits, key=_SPLITS.index)
        folders = {split: split if split in self.splits else first for split in _SPLITS[:2]}
        if "val" not in self.splits:
            self.out.lost.append(f"Ultralytics needs a val split, so data.yaml gives it {first}.")
        folders |= {"test": "test"} if "test" in self.splits else {}
        about: dict[str, object] = {key: f"images/{name}" for key, name in folders.items()}
        about["kpt_shape"] = [markup.num_points, 3]
        about |= {"flip_idx": list(markup.flip)} if markup.flip else {}
        about["names"] = {0: "face"}
        about[OURS] = {"format_version": FORMAT_VERSION, "model_labelled": self._by_model}
        text = yaml.safe_dump(about, default_flow_style=None, sort_keys=False)
        self._stage(self.root / _DESCRIPTION, text.encode())
        if self._define:
            self._stage(under(self.root, MARKUP_FILE), markup_text(markup).encode())

    def commit(self) -> None:
        """Move the new files in, and the description last."""
        self.describe()
        self._check_none_stays(self._replaced)  # An input may have failed.
        with uninterrupted():
            for path in self._replaced:
                path.unlink()
            for staged in sorted(self.staging.rglob("*"), key=lambda path: -len(path.parts)):
                target = self.root / staged.relative_to(self.staging)
                if staged.is_file() and not (
                    target.exists() and filecmp.cmp(staged, target, False)
                ):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(staged, target)
            shutil.rmtree(self.staging)

    def _check_none_stays(self, replaced: set[Path]) -> None:
        """One description speaks for all the labels, so they are replaced together."""
        if staying := min((p for p in self._old - replaced if p.stat().st_size), default=None):
            raise FileExistsError(
                f"{self.root} would hold two sets: {staying} would stay. Write to another folder."
            )

    def _name(self, picture: Picture) -> Path:
        """An image's path under ``images``: its split, then what tells it from the others."""
        told = picture.faces and not self.out.predicting
        split = picture.faces[0].split if told else split_of(picture.name.as_posix())
        # Ultralytics would take a further folder named images for the one to swap with labels.
        folders = [part for part in picture.name.parts[:-1] if part not in ("images", "labels")]
        return Path(split, *folders[folders[:1] == [split] :], picture.name.name)

    def _label(self, name: Path) -> Path:
        return self.root / "labels" / name.with_suffix(".txt")

    def _stage(self, path: Path, content: bytes) -> None:
        staged = self.staging / path.relative_to(self.root)
        with naming(path, staged):
            staged.parent.mkdir(parents=True, exist_ok=True)
            staged.write_bytes(content)


def _row(face: LabelledFace, size: tuple[int, int], out: Output) -> str:
    """Ultralytics drops an image that has any number outside 0 to 1."""
    out.cannot_hold("YOLO's format", face, "subset", "yaw", "scores", "depth")
    placed = np.isfinite(face.points[:, 0])
    kept = ((face.points >= -0.5) & (face.points <= size)).all(axis=1)
    loss = "YOLO's format has no place for a point outside the image, which is now unlabelled."
    if (placed & ~kept).any() and loss not in out.lost:
        out.lost.append(loss)
    xy = np.where(kept[:, None], face.points / size, 0).clip(0, 1)
    start, end = (np.reshape(face.box or tight_box(face.points), (2, 2)) / size).clip(0, 1)
    box = " ".join(f"{value:.8f}" for value in (*(start + end) / 2, *abs(end - start)))
    flags = kept * (1 + face.visible)
    points = (f"{x:.8f} {y:.8f} {flag}" for (x, y), flag in zip(xy, flags, strict=True))
    return f"0 {box} {' '.join(points)}\n"
