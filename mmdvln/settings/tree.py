"""Find things in a config by what they are, and never by their position."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from mmpose.registry import DATA_SAMPLERS, DATASETS, MODELS, TRANSFORMS

from mmdvln.markups import MarkupSpec

LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")
OUR_CROPS = ("CropFace", "RandomCropFace")
MARKUP_HEADS = ("MultiMarkupRegressionHead", "MultiMarkupHead")


def kind(node: Any) -> str:
    """A config's ``type``, without its scope. A lazily imported class is left unimported."""
    found = dict.get(node, "type", "") if isinstance(node, dict) else ""
    return str(found.__name__ if isinstance(found, type) else found).rpartition(".")[2]


def head_kind(head: Any) -> str:
    """A head's ``kind``; for a user's subclass of one of our heads, that head's."""
    made = MODELS.module_dict.get(kind(head), object)
    bases = (base.__name__ for base in getattr(made, "__mro__", ()))
    return next((name for name in bases if name in MARKUP_HEADS), kind(head))


def nodes(tree: Any, *kinds: str) -> Iterator[Any]:
    """Every config of those types in a tree, in order."""
    if kind(tree) in kinds:
        yield tree
    if isinstance(tree, dict | list | tuple):
        for child in dict.values(tree) if isinstance(tree, dict) else tree:
            yield from nodes(child, *kinds)


def uses_ours(config: Any) -> bool:
    """Whether a config's model or loaders name one of our types. If not, it is left alone."""
    registries = MODELS, DATASETS, TRANSFORMS, DATA_SAMPLERS
    registered = [item for registry in registries for item in registry.module_dict.items()]
    ours = [name for name, made in registered if made.__module__.startswith("mmdvln.")]
    return has([config.get(key) for key in ("model", *LOADERS)], *ours)


def has(tree: Any, *kinds: str) -> bool:
    """Whether a tree holds a config of one of those types."""
    return next(nodes(tree, *kinds), None) is not None


def decoding_head(head: Any) -> Any:
    """The config of the head that has the ``decoder``: this one, or the one that it wraps."""
    inner = head.get("head") or head.get("pose_cfg")
    return decoding_head(inner) if inner else head


def dataset_of(config: Any, loader: str) -> Any:
    """A loader's dataset, inside any ``RepeatDataset``; empty where the config has none."""
    found = config.get(loader)
    while isinstance(found, Mapping) and "dataset" in found:
        found = found["dataset"]
    return found if isinstance(found, Mapping) else {}


def parts_of(dataset: Any) -> list[Any]:
    """The sets that a dataset combines, or itself."""
    return list(dataset.get("datasets", [dataset] if dataset else []))


def is_ours(part: Any) -> bool:
    """Whether one of ``parts_of`` is a ``FaceDataset``, which is ``MixedDataset``'s default."""
    return kind(part) in ("", "FaceDataset")


def stated_markups(dataset: Any) -> list[MarkupSpec]:
    """The markups of a dataset's sets, for those of MMPose's classes. Ours tell only once read."""
    parts = [part for part in parts_of(dataset) if not is_ours(part)]
    if kind(dataset) == "CombinedDataset" and any(part.get("pipeline") for part in parts):
        return [dataset["metainfo"]]  # They are converted to it.
    specs = [
        part.get("markup") or part.get("metainfo") or getattr(_class_of(part), "METAINFO", None)
        for part in parts
    ]
    return [spec for spec in specs if spec]


def parse_saved_config(text: Any) -> dict[str, Any]:
    """A config as MMEngine saves it, parsed and never run. What is not plain data is ``None``."""
    try:
        statements = [s for s in ast.parse(text).body if isinstance(s, ast.Assign)]
        return {ast.unparse(s.targets[0]): _plain_value(s.value) for s in statements}
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        return {}


def _plain_value(node: ast.expr) -> Any:
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "dict":
        given = _plain_value(node.args[0]) if node.args else {}
        return {**given, **{key.arg: _plain_value(key.value) for key in node.keywords}}
    if isinstance(node, ast.Dict):
        keys = [key and _plain_value(key) for key in node.keys]
        return dict(zip(keys, map(_plain_value, node.values), strict=True))
    if isinstance(node, ast.List | ast.Tuple):
        return (list if isinstance(node, ast.List) else tuple)(map(_plain_value, node.elts))
    try:
        return ast.literal_eval(node)
    except ValueError:
        return None


def _class_of(part: Any) -> Any:
    return DATASETS.get(part["type"]) if isinstance(part["type"], str) else part["type"]
