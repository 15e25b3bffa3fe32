"""What a model file says about itself: JSON under one key of the ONNX metadata."""

from __future__ import annotations

import base64
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

from mmdvln.files.reading import DataError, check_version
from mmdvln.geometry import Size, plain_size, width_height
from mmdvln.markups import Markup

FORMAT_VERSION = 2
"""The newest that we read. Version 2 allows an input that is not square; other files say 1."""

METADATA_KEY = "mmdvln"
ALSO = ". Also: "
"""Between a licence's terms, of which any that forbid commercial use come first."""

MAX_INPUT_SIZE = 4096
POSE_FITS = ("mesh", "measured")
AFFINES = ("topdown", "udp")

_CHANNELS = {"rgb": 3, "bgr": 3, "grey": 1}
_OPTIONAL = {"box_fits", "derived", "guide_fits", "depth", "quality", "pose_fit"}
_OPTIONAL |= {"affine", "codec", "not_faces", "trained_on", "adapted_on"}


@dataclass(frozen=True)
class ModelInfo:
    """The markups, preprocessing and licence of an exported model.

    Attributes:
        name: What the model is called.
        licence: The terms of its weights.
        markups: Its markups, in the order of the table that the ``rows`` input indexes.
        default_markup: The name of the markup that it returns unless asked for another.
        input_size: The side of its input in pixels, or if that is not square, its width and height.
        padding: The crop's size over the box's, along the axis that the box fills most.
        colour: ``"rgb"``, ``"bgr"`` or ``"grey"``.
        mean: What is subtracted from each channel, on 0..255.
        std: What each channel is then divided by.
        score_distance: A score is the chance that the point lies within this fraction of the
            landmark box's diagonal from the truth.
        standardized: For each markup whose regressor knows one side only, that side: ``"left"``
            or ``"right"``.
        decision: Who mirrors the faces that look the other way: the ``"graph"``, the
            ``"caller"``, or ``None`` for a model with no ``mirror`` output.
        mirror_offsets: By markup, what a caller who mirrors then adds to each point, as fractions
            of the crop. Labels can lean to one side, which a mirror reverses.
        box_fits: For a markup whose tight box is not the box that the network expects, the
            :func:`mmdvln.geometry.fit_box` that leads from one to the other.
        derived: The markups that ``mmdvln adapt`` added, whose points are mixed from the others'.
        guide_fits: For a markup that is better cropped by the 68 points than by its own, the fit
            from their box to the one that it was trained with.
        depth: The markups for which the ``depth`` output means something; without any, there is
            no such output.
        quality: Whether it has a ``quality`` output.
        pose_fit: What head pose is fitted to: ``"measured"``, AFLW2000's poses; ``"mesh"``, the
            mean of FairFace's meshes; or with ``None``, a shape from the research sets' labels.
        affine: ``"topdown"`` or ``"udp"`` if its crops are cut as MMPose's ``TopdownAffine`` cuts
            them, without or with ``use_udp``; ``None`` if they are cut as ``CropFace`` does.
        codec: For one of MMPose's heads, the codec that decodes it. The scores are then that
            codec's own, such as a heatmap's peak, and not chances.
        not_faces: The markups of hands, bodies, animals and the like. They need boxes, which are
            cropped as they are given, and they have no pose, eyes or mouth.
        trained_on: The fingerprints of the faces that its network was trained on, if known.
        adapted_on: By derived markup, those of the faces that it was learned from.
    """

    name: str
    licence: str
    markups: tuple[Markup, ...]
    default_markup: str
    input_size: Size
    padding: float
    colour: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    score_distance: float
    standardized: Mapping[str, str] = field(default_factory=dict)
    decision: str | None = None
    mirror_offsets: Mapping[str, Sequence[Sequence[float]]] = field(default_factory=dict)
    box_fits: Mapping[str, Sequence[float]] = field(default_factory=dict)
    derived: tuple[str, ...] = ()
    guide_fits: Mapping[str, Sequence[float]] = field(default_factory=dict)
    depth: tuple[str, ...] = ()
    quality: bool = False
    pose_fit: str | None = None
    affine: str | None = None
    codec: str | None = None
    not_faces: tuple[str, ...] = ()
    trained_on: str = field(default="", repr=False)
    adapted_on: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "markups", tuple(self.markups))
        object.__setattr__(self, "mean", tuple(map(float, self.mean)))
        object.__setattr__(self, "std", tuple(map(float, self.std)))
        object.__setattr__(self, "standardized", dict(self.standardized))
        names = [markup.name for markup in self.markups]
        if len(set(names)) != len(names):
            raise ValueError(f"markups must have distinct names; got {names}")
        if self.default_markup not in names:
            raise ValueError(f"default_markup must be one of {names}; got {self.default_markup!r}")
        size = self.input_size
        sides = size if isinstance(size, list | tuple) and len(size) == 2 else [size]
        if not all(isinstance(side, int) and 1 <= side <= MAX_INPUT_SIZE for side in sides):
            raise ValueError(f"input_size must be 1 to {MAX_INPUT_SIZE}, or a pair; got {size!r}")
        object.__setattr__(self, "input_size", plain_size(size))
        if self.affine not in (None, *AFFINES) or (self.affine == "udp" and 1 in sides):
            raise ValueError(f"affine must be None or one of {AFFINES}; got {self.affine!r}")
        for key in ("padding", "score_distance"):
            if not 0 < getattr(self, key) < math.inf:
                raise ValueError(f"{key} must be a positive number; got {getattr(self, key)!r}")
        if self.colour not in _CHANNELS:
            raise ValueError(f"colour must be one of {list(_CHANNELS)}; got {self.colour!r}")
        if not len(self.mean) == len(self.std) == self.channels:
            raise ValueError(f"mean and std need {self.channels} value(s) for {self.colour} input")
        if not all(map(math.isfinite, self.mean + self.std)) or min(self.std) <= 0:
            raise ValueError(f"mean must be finite and std positive; got {self.mean}, {self.std}")
        for name, side in self.standardized.items():
            if name not in names or side not in ("left", "right"):
                raise ValueError(
                    f"standardized maps names among {names} to 'left' or 'right'; "
                    f"got {name!r}: {side!r}"
                )
        if self.decision not in (None, "graph", "caller"):
            raise ValueError(f"decision must be None, 'graph' or 'caller'; got {self.decision!r}")
        if self.pose_fit not in (None, *POSE_FITS):
            raise ValueError(f"pose_fit must be None or one of {POSE_FITS}; got {self.pose_fit!r}")
        object.__setattr__(self, "mirror_offsets", dict(self.mirror_offsets))
        for name, offsets in self.mirror_offsets.items():
            finite = all(math.isfinite(x + y) for x, y in offsets)
            if len(offsets) != self.markup(name).num_points or not finite:
                raise ValueError(f"mirror_offsets needs a finite x and y for each point of {name}")
        for key in ("box_fits", "guide_fits"):
            fits = {name: list(fit) for name, fit in dict(getattr(self, key)).items()}
            object.__setattr__(self, key, fits)
            for name, fit in fits.items():
                if name not in names or len(fit) != 3 or not 0 < fit[2] <= sum(map(abs, fit)) < 1e4:
                    raise ValueError(
                        f"{key} maps names among {names} to an x, a y and a positive side; "
                        f"got {name!r}: {fit}"
                    )
        object.__setattr__(self, "derived", tuple(self.derived))
        for key in ("depth", "not_faces"):
            named = tuple(self.markup(name).name for name in getattr(self, key))
            object.__setattr__(self, key, named)
        object.__setattr__(self, "adapted_on", dict(self.adapted_on))
        for text in (self.trained_on, *self.adapted_on.values()):
            base64.b64decode(text, validate=True)

    @property
    def outputs(self) -> list[str]:
        """The names of the outputs that the runtime reads."""
        optional = {"mirror": self.decision, "depth": self.depth, "quality": self.quality}
        return ["points", "scores", *(name for name, there in optional.items() if there)]

    @property
    def channels(self) -> int:
        """How many channels the input has."""
        return _CHANNELS[self.colour]

    def markup(self, name: str | None = None) -> Markup:
        """The model's markup of that name, or its default one."""
        wanted = self.default_markup if name is None else name
        for markup in self.markups:
            if markup.name == wanted:
                return markup
        names = ", ".join(markup.name for markup in self.markups)
        raise ValueError(f"Model {self.name!r} has no markup {wanted!r}; choose from {names}")

    def rows(self, name: str | None = None) -> range:
        """Where a markup's points lie in the table of all the model's points."""
        markup = self.markup(name)
        names = [other.name for other in self.markups]
        start = sum(other.num_points for other in self.markups[: names.index(markup.name)])
        return range(start, start + markup.num_points)

    def to_json(self) -> str:
        """The text to store under ``METADATA_KEY``."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        values["markups"] = [markup.to_dict() for markup in self.markups]
        width, height = width_height(self.input_size)
        version = 1 if width == height else 2
        return json.dumps({"format_version": version, **values}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str, source: str = "The model") -> ModelInfo:
        """Read ``to_json``'s text; errors name ``source``. Keys that we do not know are ignored."""
        try:
            values = json.loads(text)
            check_version(values["format_version"], FORMAT_VERSION, source)
            wanted = [e.name for e in fields(cls) if e.name in values or e.name not in _OPTIONAL]
            known = {name: values[name] for name in wanted}
            known["markups"] = [Markup.from_dict(markup) for markup in known["markups"]]
            return cls(**known)
        except DataError:
            raise
        except KeyError as error:
            raise ValueError(f"{source}: its metadata lacks {error}") from error
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise ValueError(f"{source}: its metadata is damaged: {error}") from error

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], source: str = "The model") -> ModelInfo:
        """Read an ONNX file's metadata properties."""
        if METADATA_KEY not in metadata:
            raise ValueError(
                f"{source}: not an mmdvln model (it has no {METADATA_KEY!r} metadata); "
                "export one with `mmdvln export`"
            )
        return cls.from_json(metadata[METADATA_KEY], source)
