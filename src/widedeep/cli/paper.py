"""`widedeep paper`: build the paper from the tracked runs, after publishing one more if asked."""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from widedeep.cli.output import add_json_flag, print_blocks, print_json, show
from widedeep.errors import InputError, WideDeepError, require
from widedeep.files import BUNDLED

_BUILDER = "widedeep_paper"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="first run this experiment, as `widedeep run` would, and publish it",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--track-only", action="store_true", help="only write paper/runs")
    source.add_argument("--wandb", metavar="ENTITY/PROJECT", help="read the runs from W&B")
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    words, publication = arguments.overrides, None
    if arguments.track_only:
        require(words, "--track-only needs an experiment: add experiments=NAME.")
        written = {"tracked": _builder("tracking").track(words).write()}
    elif words and not arguments.wandb:
        publication = _builder("publishing").publish(words)
        try:
            written = {"tracked": publication.folder} | _builder("build").build_paper()
        except WideDeepError:
            show(publication, arguments.json)  # It stands, whatever is wrong with the paper.
            raise
    else:
        written = _builder("build").build_paper(arguments.wandb, words)
    if arguments.json:
        paths = {name: str(path) for name, path in written.items()}
        print_json(paths | (publication.to_dict() if publication else {}))
    else:
        print_blocks(f"{name.capitalize()}: {path}" for name, path in written.items())
        print_blocks(publication.blocks() if publication else ())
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
