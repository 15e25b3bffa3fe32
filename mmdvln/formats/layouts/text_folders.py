"""Layouts with one ``.txt`` file a face: LaPa, CFP and HELEN's 194 points."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from mmdvln.formats.files import read_lines
from mmdvln.formats.images import IMAGE_SUFFIXES
from mmdvln.formats.layouts.base import (
    DataError,
    Entry,
    ImageFinder,
    Layout,
    Request,
    broken,
    holds,
    inside,
    listing,
    split_of,
    under,
    walk,
)
from mmdvln.formats.pts import Pts, make_pts, parse_pairs
from mmdvln.formats.split import photo_group

# LaPa's own validation faces join the training faces, from which every set's are cut alike.
_LAPA_FOLDERS = (("train", "train"), ("val", "train"), ("test", "test"))
_CFP_LAST_TRAINING_PERSON = 400
_HELEN_FOLDERS = ("annotation", "trainset", "testset")


def _read_headed(path: Path) -> tuple[str, Pts]:
    """Read one line of heading, then a 0-based point a line."""
    lines = read_lines(path)
    start = next((index for index, line in enumerate(lines) if line.strip()), None)
    if start is None:
        raise ValueError("the file is empty")
    return lines[start].strip(), make_pts(parse_pairs(lines[start + 1 :], start + 2), origin=0)


def _is_lapa(root: Path) -> bool:
    return any(holds(under(root, f"{folder}/landmarks"), ".txt") for folder, _ in _LAPA_FOLDERS)


def _scan_lapa(request: Request) -> Iterator[Entry]:
    finder = ImageFinder()

    def load(label: Path, images: Path) -> tuple[Path, Pts]:
        count, labels = _read_headed(label)
        if count != str(len(labels.points)):
            raise ValueError(f"starts with {count[:60]!r}, but {len(labels.points)} points follow")
        return finder.by_stem(images, label.stem), labels

    for folder, split in _LAPA_FOLDERS:
        images = under(request.images or request.root, f"{folder}/images")
        for label in walk(under(request.root, f"{folder}/landmarks"), {".txt"}):
            group = photo_group(inside(label, request.root))
            yield Entry(str(label), split, group, partial(load, label, images))


def _cfp_base(root: Path) -> Path | None:
    bases = under(root, "Data"), root
    return next((base for base in bases if under(base, "Fiducials").is_dir()), None)


def _scan_cfp(request: Request) -> Iterator[Entry]:
    base, finder = _cfp_base(request.root) or request.root, ImageFinder()

    def load(label: Path, person: str) -> tuple[Path, Pts]:
        labels = make_pts(parse_pairs(read_lines(label)), origin=1)
        images = under(request.images or under(base, "Images"), f"{person}/profile")
        return finder.by_stem(images, label.stem), labels

    fiducials = under(base, "Fiducials")
    for person in (item.name for item in listing(fiducials)):
        tested = person.isdecimal() and int(person) > _CFP_LAST_TRAINING_PERSON
        # The frontal folders hold 30 points too, but other ones.
        for label in walk(under(fiducials, f"{person}/profile"), {".txt"}):
            split = "test" if tested else "train"
            yield Entry(str(label), split, f"cfp/{person}", partial(load, label, person))


def _helen_labels(root: Path) -> Iterator[Path]:
    for folder in _HELEN_FOLDERS:
        yield from walk(under(root, folder), {".txt"})


def _is_helen(root: Path) -> bool:
    for label in islice(_helen_labels(root), 8):
        with suppress(ValueError):
            if len(_read_headed(label)[1].points) == 194:
                return True
    return False


def _helen_images(root: Path) -> Path:
    places = (root, *(under(top.parent, "300w/helen") for top in (root.absolute(), root.resolve())))
    for place in places:
        if next(walk(place, IMAGE_SUFFIXES), None):
            return place
    raise DataError(
        f"{root} holds HELEN's 194-point labels, but the photos are neither there nor in "
        f"{places[1]}. Name their folder with images=."
    )


def _scan_helen(request: Request) -> Iterator[Entry]:
    root, finder = request.root, ImageFinder()
    images = request.images or _helen_images(root)
    test_list, tested = under(root, "testnames.txt"), set()
    if test_list.is_file():
        try:
            tested = {line.strip() for line in read_lines(test_list)}
        except ValueError as error:
            raise DataError(f"{test_list}: {error}") from error

    for label in _helen_labels(root):
        split = split_of(inside(label, root))
        try:
            stem, labels = _read_headed(label)
            split = "test" if stem in tested else split
            image = finder.by_stem(images, stem, deep=True)
        except ValueError as error:
            yield broken(str(label), split, error)
            continue
        if split_of(inside(image, images)) == "test":
            split = "test"
        load = partial(lambda *face: face, image, labels)
        yield Entry(str(label), split, photo_group(image.name), load)


LAPA = Layout("lapa", ("lapa106",), _is_lapa, _scan_lapa)
CFP = Layout("cfp", ("cfp30",), lambda root: _cfp_base(root) is not None, _scan_cfp)
HELEN = Layout("helen194", ("helen194",), _is_helen, _scan_helen)
