"""`widedeep reproduce`: published figures beside ours."""

import argparse
from pathlib import Path

from widedeep.cli.output import add_json_flag, print_blocks, print_json
from widedeep.errors import require
from widedeep.research.original_protocol import EXPERIMENT
from widedeep.research.published import reproduce
from widedeep.runs.run_set import DEFAULT_RUNS_DIR


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs-dir",
        type=Path,
        metavar="FOLDER",
        help=f"where your runs of experiments={EXPERIMENT} are (default: {DEFAULT_RUNS_DIR})",
    )
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.runs_dir
    require(folder is None or folder.is_dir(), f"--runs-dir {folder} is not a folder.")
    reproduction = reproduce(folder or DEFAULT_RUNS_DIR)
    if arguments.json:
        print_json(reproduction.to_dict()["claims"])
    else:
        print_blocks(reproduction.blocks())
    return 0 if reproduction.holds else 1
