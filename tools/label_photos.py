"""Model-label the faces in a folder of photos, and what only looks like one, for the detector."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
from tqdm import tqdm

from mmdvln import Landmarker
from mmdvln.cli.workers import in_order
from mmdvln.files.folders import walk
from mmdvln.media import IMAGE_SUFFIXES, read_image
from mmdvln.runtime.detection.network import DetectorNetwork
from mmdvln.runtime.detection.yunet import YuNet, fetch
from mmdvln.workflows.teacher.photos import Candidate, PhotoLabeller, write_candidates


@dataclass
class Job:
    """Labels a photo. Each process opens the networks for itself."""

    args: argparse.Namespace

    @cached_property
    def labeller(self) -> PhotoLabeller:
        cv2.setNumThreads(1)
        proposer = DetectorNetwork(self.args.mine) if self.args.mine else None
        locator = Landmarker("open").locator("ibug68")
        return PhotoLabeller(YuNet(self.args.yunet), locator, proposer)

    def __call__(self, path: Path) -> list[Candidate]:
        label = self.labeller.portrait if self.args.portraits else self.labeller
        return label(read_image(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path)
    add("-o", "--out", type=Path, required=True, help="the CSV file to write")
    add("--portraits", action="store_true", help="each photo is an aligned crop of one face")
    add("--mine", type=Path, help="an exported detector, to propose places in YuNet's stead")
    add("--yunet", type=Path, help="default: the file that `mmdvln fetch` gets")
    add("--jobs", type=int, default=1, help="how many photos to label at once")
    args = parser.parse_args()
    try:
        args.yunet = args.yunet or fetch()
        if not (paths := sorted(walk(args.folder, IMAGE_SUFFIXES))):
            raise ValueError(f"{args.folder} has no photos")
        names = [path.relative_to(args.folder).as_posix() for path in paths]
        results = tqdm(in_order(Job(args), paths, args.jobs), total=len(paths), disable=None)
        write_candidates(args.out, {name: get() for name, get in zip(names, results, strict=True)})
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
