"""`widedeep run`: one run, or a sweep."""

import argparse
from pathlib import Path

import yaml

from widedeep.cli.output import add_json_flag, show
from widedeep.config.cell import Cell
from widedeep.sweeps.running import run_sweep
from widedeep.sweeps.sweep import Sweep

WHAT_NEXT = """
What to try next:
  widedeep report                                   # read each pair's reviews in a browser
  widedeep run data=file data.path=YOUR_PAIRS.csv   # judge your own pairs
  widedeep run llm=openai                           # a stronger judge; set OPENAI_API_KEY"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over KEY=A,B values")
    parser.add_argument("--config-dir", type=Path, help="a folder with your conf/ or experiments/")
    parser.add_argument("--cfg", choices=["job"], help="print each cell's config, and stop")
    add_json_flag(parser)


def parse_sweep(arguments: argparse.Namespace) -> Sweep | None:
    """The sweep that the line asks for, or None if it only asked to see the config."""
    sweep = Sweep.parse(arguments.overrides, arguments.multirun, arguments.config_dir)
    if arguments.cfg:
        print(yaml.safe_dump_all([cell.config for cell in sweep.cells], allow_unicode=True))
        return None
    return sweep


def run(arguments: argparse.Namespace) -> int:
    if not (sweep := parse_sweep(arguments)):
        return 0
    result = run_sweep(sweep)
    if sweep.composition.is_sweep:
        show(result, arguments.json)
    elif run := result.runs[0]:
        show(run, arguments.json)
        if _is_first_run(sweep.cells[0]) and not arguments.json:
            print(WHAT_NEXT)
    if error := result.error:
        raise error
    return 0


def _is_first_run(cell: Cell) -> bool:
    chosen = cell.choices.get("data"), cell.choices.get("llm")
    return chosen == ("demo", "starter") and bool(cell.models)
