"""Write an output so that neither it, nor the file that it replaces, nor an input can be lost."""

from __future__ import annotations

import filecmp
import os
import signal
import threading
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

STOP_SIGNALS = tuple(s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP"))


def claim(path: Path, overwrite: bool) -> None:
    """Refuse a path that is taken."""
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path}: exists and is not a regular file")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path}: already exists; pass --overwrite to replace it")


def protect(outputs: Iterable[Path | str | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse outputs that are inputs, or each other: ``--overwrite`` does not ask for that."""
    taken: dict[Hashable, Path | str] = {}
    for output in filter(None, outputs):
        if _identity(output) in taken:
            raise ValueError(f"{output}: two results would share this output; write them apart")
        taken[_identity(output)] = output
    if any(map(os.path.exists, taken.values())):
        for source in filter(None, inputs):
            if clash := taken.get(_identity(source)):
                raise ValueError(
                    f"{clash}: this is an input, and an output would replace this input; "
                    "write somewhere else"
                )


def _identity(path: Path | str) -> Hashable:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return os.path.realpath(path)
    return found.st_dev, found.st_ino


@contextmanager
def replacing(path: str | Path, durable: bool = False) -> Iterator[Path]:
    """Give a file to write, which takes the place of ``path`` if the block ends without an error.

    Args:
        durable: Wait for the disk, as is done anyway before an older file is replaced.
    """
    path = Path(path)
    partial = hidden_path(path, f"{os.urandom(4).hex()}.partial")
    with naming(path, partial):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            _rename(partial, path, durable)
        finally:
            with suppress(OSError):
                partial.unlink()


@contextmanager
def claiming(
    path: Path, overwrite: bool, keep: bool = False, resuming: bool = False
) -> Iterator[Path]:
    """As :func:`replacing`, but refuse a path that is taken, and other runs to it meanwhile.

    Args:
        keep: For results that are worth having in part: write to :func:`partial_path`, and leave
            it after an error.
        resuming: A stopped run may have written this file, so it may exist with the same bytes.
    """
    hidden = hidden_path(path, "partial")  # If a killed run left it, it is now used up.
    partial = partial_path(path) if keep else hidden
    with holding([path]), naming(path, partial):
        claim(path, overwrite or resuming)
        try:
            yield partial
            repeated = resuming and path.is_file() and filecmp.cmp(partial, path, shallow=False)
            claim(path, overwrite or repeated)  # Other programs do not heed the lock.
            _rename(partial, path)
        finally:
            with suppress(OSError):
                hidden.unlink()


def _rename(partial: Path, path: Path, durable: bool = False) -> None:
    if durable or path.exists():
        with open(partial, "r+b") as file:
            os.fsync(file.fileno())
    os.replace(partial, path)


def write_whole(path: str | Path, content: bytes) -> None:
    """Write a file whole, or leave any older one as it was."""
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_together(contents: Mapping[Path, bytes], overwrite: bool) -> None:
    """Write all of the files or none. They get their names in order, once all are written."""
    with uninterrupted(), ExitStack() as stack:
        for path, content in reversed(list(contents.items())):
            stack.enter_context(replacing(path)).write_bytes(content)
        for path in contents:
            claim(path, overwrite)


def hidden_path(path: Path, ending: str) -> Path:
    """A hidden file beside ``path`` that belongs to it alone, however long its name is."""
    start, end = path.name[:-50], path.name[-50:]
    return path.with_name(f".{zlib.crc32(os.fsencode(start)) or ''}{end}.{ending}")


def partial_path(path: Path) -> Path:
    """Where a long output is until it is complete: ``faces.csv`` is ``faces.partial.csv``."""
    return path.with_name(f"{path.stem}.partial{path.suffix}")


@contextmanager
def naming(path: Path | str, *aliases: Path) -> Iterator[None]:
    """Have a system error name ``path``, if it names no file, as a full disk's, or an alias."""
    try:
        yield
    except OSError as error:
        if error.errno is None or (error.filename and Path(error.filename) not in aliases):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def holding(files: Iterable[Path | None]) -> Iterator[None]:
    """Lock files against other runs, so that what :func:`claim` finds stays true."""
    with ExitStack() as stack:
        for path in {os.path.realpath(path): path for path in filter(None, files)}.values():
            claim(path, overwrite=True)
            stack.enter_context(_folder_for(path))
            stack.enter_context(locked(path))
        yield


@contextmanager
def _folder_for(path: Path) -> Iterator[None]:
    """Make the folders above a file. After an error, those that are still empty go again."""
    missing = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            for folder in missing:
                folder.rmdir()
        raise


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold an output against other runs. The system lets go if this one is killed."""
    from filelock import FileLock, Timeout

    lock = FileLock(hidden_path(path, "lock"))
    try:
        with naming(path, Path(lock.lock_file)):
            lock.acquire(blocking=False)
    except Timeout:
        raise FileExistsError(f"{path}: another run is writing there") from None
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()


@contextmanager
def handling_stops(handler: Callable[[int], None]) -> Iterator[None]:
    """Call ``handler`` for Ctrl-C and for a request to end, unless the process ignores those."""
    before = {}
    if threading.current_thread() is threading.main_thread():
        heeded = [s for s in STOP_SIGNALS if signal.getsignal(s) not in (signal.SIG_IGN, None)]
        before = {s: signal.signal(s, lambda number, _: handler(number)) for s in heeded}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and requests to end until the block is over."""
    received: list[int] = []
    try:
        with handling_stops(received.append):
            yield
    finally:
        for number in received[:1]:
            signal.raise_signal(number)


def path_as_text(path: str) -> str:
    """A path that a spreadsheet would run as a formula gets a ``./``, and is still that path."""
    return f"./{path}" if is_formula(path) else path


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet might run a cell."""
    return cell[:1] in tuple("=+-@") or cell[:1].isspace()
