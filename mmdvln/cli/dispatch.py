"""From a command line to its subcommand, and from how that ends to an exit status."""

from __future__ import annotations

import argparse
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NoReturn

from mmdvln import __version__
from mmdvln.cli import (
    adapt,
    bundle,
    configs,
    convert,
    evaluate,
    export,
    fetch,
    init,
    inspect,
    label,
    markups,
    predict,
    test,
    train,
)
from mmdvln.files.writing import handling_stops, holding
from mmdvln.media.addresses import public_name

# The options that name a command's files, which are locked from before it checks them to its end.
# `init` and the writers of labels work out their own files, and lock those.
_OUTPUT_OPTIONS = {
    "adapt": ("out",),
    "bundle": ("out",),
    "evaluate": ("out", "plot"),
    "fetch": ("out",),
    "inspect": ("out", "csv"),
    "markups": ("draw",),
}


class _Parser(argparse.ArgumentParser):
    """Its errors quote the command line, where a stream's URL may hold a password."""

    def __init__(self, words: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self._words = words

    def error(self, message: str) -> NoReturn:
        values = [word.partition("=")[2] if word.startswith("--") else word for word in self._words]
        for value in sorted(filter(None, values), key=len, reverse=True):
            for quoted in (value, repr(value)[1:-1]):
                message = message.replace(quoted, public_name(quoted))
        super().error(message)


def dispatch(words: Sequence[str]) -> int:
    """Parse the words after ``mmdvln``, run their subcommand, and return the exit status."""
    parser = _Parser(words, prog="mmdvln", description="Face landmarks in any markup.")
    parser.add_argument("--version", action="version", version=f"mmdvln {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    own_data = label, inspect, convert, adapt, evaluate, init
    for module in (predict, bundle, fetch, markups, *own_data, configs, train, test, export):
        name = module.__name__.rpartition(".")[2]
        about = module.__doc__
        command = commands.add_parser(name, words=words, help=about, description=about)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    try:
        args = parser.parse_args(words)  # --cfg-options needs the train extra.
        # A launcher ends its workers by a signal, which must not wait for a collective to return.
        stoppable = nullcontext() if args.command in ("train", "test") else handling_stops(_stop)
        outputs = [getattr(args, option) for option in _OUTPUT_OPTIONS.get(args.command, ())]
        with _notes_on_stderr(), stoppable, holding(outputs):
            return int(args.run(args))
    except BrokenPipeError:  # As under `| head`. Python would fail again flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OSError, ValueError, FloatingPointError) as error:
        print(f"mmdvln: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("mmdvln: out of memory", file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print("mmdvln: interrupted", file=sys.stderr)
        return 128 + (stop.args[0] if stop.args else signal.SIGINT)


def _stop(number: int) -> None:
    """A request to end closes the outputs as Ctrl-C does."""
    raise KeyboardInterrupt(number)


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
    """Show what the readers say of their files, each thing once."""
    logger, handler, said = logging.getLogger("mmdvln"), logging.StreamHandler(), set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    handler.setFormatter(logging.Formatter("mmdvln: %(message)s"))
    handler.addFilter(is_new)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
