"""`widedeep paper`: build the paper from the tracked runs, after tracking one more if asked."""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from widedeep.cli.output import add_json_flag, print_blocks, print_json
from widedeep.errors import InputError, require
from widedeep.files import BUNDLED

_BUILDER = "widedeep_paper"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="first run this experiment, as `widedeep run` would, and track it in paper/runs",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--track-only", action="store_true", help="do not build the paper")
    source.add_argument("--wandb", metavar="ENTITY/PROJECT", help="read the runs from W&B")
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.track_only:
        require(arguments.overrides, "--track-only needs an experiment: add experiments=NAME.")
        written = {"tracked": _builder("tracking").track(arguments.overrides).write()}
    else:
        written = _builder("build").build_paper(arguments.overrides, arguments.wandb)
    if arguments.json:
        print_json({name: str(path) for name, path in written.items()})
    else:
        print_blocks(f"{name.capitalize()}: {path}" for name, path in written.items())
    return 0


def _builder(module: str) -> ModuleType:
    """It lies in a clone, beside the paper's text, and is in no wheel."""
    homes = [top / "paper" for top in (BUNDLED, Path.cwd()) if (top / "paper" / _BUILDER).is_dir()]
    require(homes, f"There is no paper/{_BUILDER} here. Run this in a clone of widedeep.")
    if str(homes[0]) not in sys.path:
        sys.path.append(str(homes[0]))
    try:
        return import_module(f"{_BUILDER}.{module}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"Building the paper needs {error.name}. Install the `paper` extra, with `uv sync` "
            "or `pip install -e '.[paper]'`."
        ) from None
