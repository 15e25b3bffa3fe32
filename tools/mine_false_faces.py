"""Save crops of what a model takes for a face in photos of none, for `LoseFace` to train on."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mmdvln import Landmarker, geometry
from mmdvln.files.folders import walk
from mmdvln.media import IMAGE_SUFFIXES, read_image, write_image
from mmdvln.runtime.detection.finding import Finder

# The detector's score for a place to be fitted, and for its whole photo to be left out as a face's.
FAINT, REAL = 0.12, 0.7
SMALLEST = 20  # pixels
TRUSTED = 0.3
SIZE, PADDING = 160, 1.65


def false_faces(finder: Finder, image: np.ndarray) -> Iterator[np.ndarray]:
    """A loose, upright crop of each place where a fit is trusted."""
    candidates = finder.detector(image, FAINT)
    if any(score >= REAL for score, _ in candidates):
        return
    starts, query = [at for _, at in candidates if at.side >= SMALLEST], finder.locator.query
    for estimate in finder.locator.settle([image] * len(starts), starts):
        if query.trust(estimate) >= TRUSTED:
            place = query.placement(estimate.points)
            matrix = geometry.crop_matrix(place.box, SIZE, PADDING, place.roll)
            yield geometry.crop(image, matrix, SIZE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="of photos, few with people")
    parser.add_argument("-o", "--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--model", required=True, help="the exported model to mislead")
    args = parser.parse_args()
    try:
        finder, count = Landmarker(args.model).finder(None), 0
        paths = sorted(path for folder in args.folders for path in walk(folder, IMAGE_SUFFIXES))
        args.out.mkdir(parents=True)
        for number, path in enumerate(tqdm(paths, disable=None)):
            for index, crop in enumerate(false_faces(finder, read_image(path))):
                write_image(args.out / f"{number}_{path.stem}_{index}.png", crop)
                count += 1
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    print(f"{count} false faces in {len(paths)} photos")


if __name__ == "__main__":
    main()
