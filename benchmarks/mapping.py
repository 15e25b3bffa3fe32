"""MediaPipe's mesh as iBUG's 68 points, by a fit on 300-W's training faces."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.boxes import best_match
from benchmarks.peers import FaceMesh
from benchmarks.samples import Sample, load
from mmdvln import geometry
from mmdvln.workflows.adapt.mixing import Examples, as_complex, as_pairs, learn

_SIZE, _PADDINGS = 384, (1.6, 2.2)


class MappedMesh:
    """A mesh model for single images, and the regression that ``mmdvln adapt`` uses."""

    def __init__(self, mesh: FaceMesh, examples: Sequence[Sample]) -> None:
        self.mesh = mesh
        pairs = []
        for sample in examples:
            if (found := self._find(sample)) is not None:
                pair = as_complex(np.concatenate([found, sample.points]))
                eyes = pair[-68:][45] - pair[-68:][36]
                pairs.append((pair - pair.mean()) / (sample.side * eyes / abs(eyes)))
        known, wanted = np.split(np.array(pairs), [-68], axis=1)
        self._mixing = learn(Examples(known, wanted, np.arange(len(pairs))), known.shape[1])[0]

    def ibug68(self, mesh: np.ndarray) -> np.ndarray:
        """The (68, 2) points of a mesh."""
        return as_pairs(self._mixing(as_complex(mesh)))

    def points(self, sample: Sample) -> np.ndarray | None:
        """A labelled face's 68 points; ``None`` if it is missed."""
        found = self._find(sample)
        return None if found is None else self.ibug68(found)

    def _find(self, sample: Sample) -> np.ndarray | None:
        """It takes no box, so where it misses it is shown crops around the true one."""
        for padding in (None, *_PADDINGS):
            matrix, view = np.eye(2, 3), sample.image
            if padding:
                matrix = geometry.crop_matrix(sample.box, _SIZE, padding)
                view = geometry.crop(sample.image, matrix, _SIZE)
            faces = [geometry.transform(face, matrix) for face in self.mesh.points(view)]
            index = best_match([geometry.tight_box(face) for face in faces], sample.box)
            if index is not None:
                return faces[index]
        return None


def open_mapped(make: Callable[..., FaceMesh], data: Path) -> MappedMesh:
    """One of ``peers.meshes``, fitted on 600 faces."""
    return MappedMesh(make(video=False, faces=4), load(data / "300w", "train", 600))
