"""Dispatch to a subcommand, importing only that one, and turn errors into exit statuses.

A subcommand is a module with `configure(parser)` and `run(arguments) -> int`.
"""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from widedeep.document import plain
from widedeep.errors import WideDeepError

COMMANDS = {
    "run": "judge pairs: one run, or a sweep with -m or experiments=NAME",
    "plan": "count the calls, tokens and dollars that a run would need; sends nothing",
    "data": "list or fetch the public sets, check a file, or export verdicts",
    "answer": "generate a model's answers to an MT-Bench question file",
    "reproduce": "compute published figures and show them beside ours",
    "compare": "compare runs on the pairs that they all judged",
    "rank": "rank models by Bradley-Terry strength",
    "bias": "measure position, verbosity and self-enhancement bias",
    "recommend": "choose the cheapest good panel under a label budget",
    "label": "label in a browser or in sheets, and accept the safe verdicts",
    "tune": "turn labels into a better judge, and save it",
    "gate": "check that a new version is no worse than the old; for CI",
    "report": "write an HTML page or a W&B report for a run or sweep",
    "paper": "publish an experiment, and build the paper",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    name = _overview().parse_args(words[:1]).command
    # Imports and reviews are long-lived, and the default threshold keeps rescanning them.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Collecting them on the way out would only delay the exit.
    command = import_module(f"widedeep.cli.{name}")
    parser = argparse.ArgumentParser(prog=f"widedeep {name}", description=COMMANDS[name])
    command.configure(parser)
    # Flags may stand between KEY=VALUE words, which argparse allows only without subcommands.
    nested = any(action.nargs == argparse.PARSER for action in parser._actions)
    arguments = (parser.parse_args if nested else parser.parse_intermixed_args)(words[1:])
    _log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or an ASCII locale, could not otherwise carry Chinese.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        return int(command.run(arguments))
    except WideDeepError as error:
        return _fail(str(error), error.exit_status)
    except KeyboardInterrupt:
        return _fail("Interrupted. Replies received so far are cached; run it again to resume.", 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}.", 2 if error.filename else 1)


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="widedeep", description="Choose, run and trust an LLM judge."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # Too slow to import for every command.

        print(f"widedeep {version('widedeep')}")
        parser.exit()


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, because a progress bar swaps the stream while it is shown.
        print(prefix + plain(record.getMessage()), file=sys.stderr)


def _log_to_stderr() -> None:
    logger = logging.getLogger("widedeep")
    logger.handlers = [_Stderr()]
    logger.setLevel(logging.INFO)
    logger.propagate = False


def _fail(message: str, status: int) -> int:
    print(f"error: {plain(message)}", file=sys.stderr)
    return status
