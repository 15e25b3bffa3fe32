"""The ``mmdvln`` command. Each subcommand is a module with ``add_arguments`` and ``run``."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from mmdvln import __version__
from mmdvln.cli import (
    adapt,
    configs,
    convert,
    evaluate,
    export,
    init,
    inspect,
    markups,
    predict,
    test,
    train,
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand: 0 if all went well, 1 if some inputs failed, 2 if it could not run."""
    parser = argparse.ArgumentParser(prog="mmdvln", description="Face landmarks in any markup.")
    parser.add_argument("--version", action="version", version=f"mmdvln {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    own_data = inspect, convert, adapt, evaluate, init
    for module in (predict, markups, *own_data, configs, train, test, export):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    try:
        return int(args.run(args))
    except BrokenPipeError:  # As under `| head`. Python would fail again flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OSError, ValueError, FloatingPointError) as error:
        print(f"mmdvln: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("mmdvln: interrupted", file=sys.stderr)
        return 130
