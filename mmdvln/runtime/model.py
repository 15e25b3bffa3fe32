"""An exported model file, opened in ONNX Runtime: crops in, points out."""

from __future__ import annotations

import json
import os
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

from mmdvln.extras import require
from mmdvln.files.reading import read_bytes
from mmdvln.geometry import width_height
from mmdvln.markups import Markup
from mmdvln.runtime import forking
from mmdvln.runtime.metadata import ALSO, ModelInfo

SHIPPED = ("fast", "accurate", "open")
DEFAULT_MODEL = "open"  # The one whose terms allow any use.
WEIGHTS = Path(__file__).with_name("weights")

MAX_MODEL_BYTES = 2 << 30

Provider = str | tuple[str, dict[str, str]]
"""An ONNX Runtime provider's name, alone or with its options."""


class Model:
    """One ONNX session with its preprocessing. Threads may share it.

    A pickled copy opens the same file again, and a forked process gets a session of its own.

    Args:
        model: ``"fast"``, ``"accurate"``, ``"open"`` or the path of an exported model.
        threads: How many threads one run may use; 0 lets ONNX Runtime choose.
        provider: Where to run. Operators that it lacks fall back to the CPU, but it must run some.
    """

    def __init__(
        self, model: str | os.PathLike[str], threads: int = 1, provider: Provider | None = None
    ) -> None:
        self.path = WEIGHTS / f"{model}.onnx" if model in SHIPPED else Path(model)
        if not self.path.is_file():
            raise FileNotFoundError(
                f"{self.path}: no such model file; a model is {', '.join(SHIPPED)}, "
                "or the path of an exported .onnx file"
            )
        if not isinstance(threads, int) or threads < 0:
            raise ValueError(f"threads must be a whole number, 0 or more; got {threads!r}")
        providers = _providers(provider)
        self._arguments = model if model in SHIPPED else self.path.absolute(), threads, provider
        forking.watch(self)
        if len(providers) == 1:
            self._open()
            return
        with tempfile.TemporaryDirectory() as folder:  # Only a profile tells who ran what.
            self._open(f"{folder}/profile")
            self._check_provider(providers[0] if isinstance(providers[0], str) else providers[0][0])

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), self._arguments

    def after_fork(self) -> None:
        if self._arguments[1] != 1 and "_session" in vars(self):
            forking.abandon(vars(self).pop("_session"))

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        """Set as the file is opened, so this runs only after a fork."""
        return Model(*self._arguments)._session

    def _open(self, profile: str | None = None) -> None:
        _, threads, provider = self._arguments
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3  # It warns of an earlier export's default for `rows`.
        if profile:
            options.enable_profiling, options.profile_file_prefix = True, profile
        try:
            content = read_bytes(self.path, MAX_MODEL_BYTES)
            _refuse_other_files(content)
            self._session = onnxruntime.InferenceSession(content, options, _providers(provider))
        except Exception as error:  # ONNX Runtime's errors have no narrower common base.
            raise ValueError(
                f"{self.path}: cannot be loaded; it may be truncated or not ONNX ({error})"
            ) from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.info = ModelInfo.from_metadata(metadata, str(self.path))
        self._outputs = self.info.outputs
        self._height_width = width_height(self.info.input_size)[::-1]
        self._check_graph()
        levels = np.arange(256)
        self._tables = [
            ((levels - mean) / std).astype(np.float32)
            for mean, std in zip(self.info.mean, self.info.std, strict=True)
        ]

    def markup(self, name: str | None = None) -> Markup:
        """As ``info.markup``, but the error names the shipped models that have the markup."""
        try:
            return self.info.markup(name)
        except ValueError as error:
            raise ValueError(f"{error}{shipped_with(str(name))}") from None

    def run(self, crops: Sequence[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
        """Run 8-bit BGR crops of the input size as one batch.

        Returns:
            Those of these that ``info.outputs`` names: ``points`` (N, R, 2) as fractions of the
            crop's width and height, ``scores`` (N, R), ``mirror`` (N,), ``depth`` (N, R) as
            fractions of its width, and ``quality`` (N,).
        """
        info = self.info
        batch = np.empty((len(crops), info.channels, *self._height_width), np.float32)
        for index, crop in enumerate(crops):
            if info.colour == "grey":
                planes: Sequence[np.ndarray] = (cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY),)
            else:
                planes = cv2.split(crop)[:: -1 if info.colour == "rgb" else 1]
            # A look-up converts, normalises and lays out a plane in one pass over it.
            for channel, table in enumerate(self._tables):
                cv2.LUT(planes[channel], table, batch[index, channel])
        if self._one_at_a_time and len(batch) > 1:
            feeds = ({"input": face[None], "rows": rows} for face in batch)
            each = [self._session.run(self._outputs, feed) for feed in feeds]
            return [np.concatenate(outputs) for outputs in zip(*each, strict=True)]
        return self._session.run(self._outputs, {"input": batch, "rows": rows})

    def _check_provider(self, name: str) -> None:
        """ONNX Runtime goes on with the CPU alone, and at most logs it, where a provider fails."""
        self._session.disable_fallback()
        try:
            blank = np.zeros((*self._height_width, 3), np.uint8)
            self.run([blank], np.array(self.info.rows(), np.int64))
        finally:
            events = json.loads(Path(self._session.end_profiling()).read_bytes())
        nodes = [event["args"] for event in events if "provider" in event.get("args", ())]
        advice = ""
        if any(node["op_name"].startswith(("QLinear", "QuantizeLinear")) for node in nodes):
            source = f"mmdvln::dvln/shipped/{self.path.stem}.py mmdvln://{self.path.stem}"
            source = source if self.path.parent == WEIGHTS else "CONFIG CHECKPOINT"
            advice = (
                " The model is int8, for CPUs. Export float weights with: "
                f"mmdvln export {source} --out float.onnx"
            )
        if not any(node["provider"] == name for node in nodes):
            raise ValueError(
                f"{self.path}: {name} runs none of it. Check that provider's libraries and "
                f"drivers, or leave provider out to use the CPU.{advice}"
            )
        if advice:
            warnings.warn(f"{self.path} may be slow on {name}.{advice}", stacklevel=2)

    def _check_graph(self) -> None:
        session = self._session
        inputs = session.get_inputs() + session.get_overridable_initializers()
        found = {node.name for node in inputs + session.get_outputs()}
        if missing := {"input", "rows", *self._outputs} - found:
            raise ValueError(f"{self.path}: its graph has no {', '.join(sorted(missing))}")
        shape = next(node.shape for node in inputs if node.name == "input")
        self._one_at_a_time = shape[0] == 1
        wanted = list(self._height_width)
        if any(isinstance(a, int) and a != b for a, b in zip(shape[2:], wanted, strict=False)):
            raise ValueError(f"{self.path}: its graph takes {shape[2:]}, not its stated {wanted}")


def shipped_with(markup: str) -> str:
    """For the end of a message, the shipped models that have a markup, and their main terms."""
    by_terms = defaultdict(list)
    for info in (Model(name).info for name in SHIPPED):
        if any(one.name == markup for one in info.markups):
            by_terms[info.licence.partition(ALSO)[0]].append(repr(info.name))
    return "".join(
        f". You can get {markup} from the model {' or '.join(names)} ({terms})"
        for terms, names in by_terms.items()
    )


def _refuse_other_files(content: bytes) -> None:
    """ONNX lets a tensor name a file to be filled from, under the key ``location``."""
    if b"location" not in content:  # The usual case, which need not wait for onnx to import.
        return
    require("data", "Checking that it reads no other file", "onnx")
    import onnx

    pending: list[Any] = [onnx.load_from_string(content)]
    while pending:
        message = pending.pop()
        if isinstance(message, onnx.TensorProto) and message.external_data:
            raise ValueError("it takes weights from other files, which are never read")
        for field, value in message.ListFields():
            if field.message_type:
                pending += [value] if hasattr(value, "ListFields") else value


def _providers(provider: Provider | None) -> list[Provider]:
    cpu = "CPUExecutionProvider"
    if provider is None:
        return [cpu]
    name = provider if isinstance(provider, str) else provider[0]
    available = onnxruntime.get_available_providers()
    if name not in available:
        raise ValueError(f"This ONNX Runtime has no {name!r}; choose from {', '.join(available)}")
    return [provider] if name == cpu else [provider, cpu]
