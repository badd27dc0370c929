"""`widedeep data`: list or fetch the public sets, check a user's file, or export verdicts."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from widedeep.cli.output import add_json_flag, print_blocks, print_json, show
from widedeep.data.catalogue import SETS, PublicSet
from widedeep.data.fetching import data_dir, fetch
from widedeep.document import Table
from widedeep.errors import InputError, require
from widedeep.formats import counted

if TYPE_CHECKING:
    from widedeep.data.user.source import UserFile


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def add(name: str, summary: str, handler: object) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.set_defaults(handler=handler)
        add_json_flag(action)
        return action

    add("list", "list the public sets", _list)

    fetching = add("fetch", "download public sets, and check those already on disk", _fetch)
    fetching.add_argument("names", nargs="*", metavar="NAME", help="default: every set")

    checking = add("check", "show what is understood of your file", _check)
    checking.usage = "%(prog)s FILE [FILE] [data.KEY=VALUE ...] [--json]"
    checking.add_argument("file", metavar="FILE", help="your rows, or two files of answers to pair")
    # In a subcommand, argparse allows no flag between positional words unless they are a remainder.
    checking.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        metavar="data.KEY=VALUE",
        help="settings as for `widedeep run data=file`, such as data.columns.question=Prompt",
    )

    exporting = add("export", "write a run's verdicts as a table", _export)
    exporting.add_argument("run", metavar="RUN", help="a run's folder")
    exporting.add_argument("out", metavar="OUT", type=Path, help="a .csv, .xlsx or .jsonl file")
    exporting.add_argument(
        "--preferences",
        action="store_true",
        help="write prompt, chosen and rejected for training; ties and failures are left out",
    )
    exporting.add_argument("--reasons", action="store_true", help="add what the judge wrote")
    exporting.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")


def run(arguments: argparse.Namespace) -> int:
    arguments.handler(arguments)
    return 0


def _list(arguments: argparse.Namespace) -> None:
    sets = [PublicSet(name).describe() for name in SETS]
    if arguments.json:
        print_json(sets)
        return
    rows = [
        [
            *(row[key] for key in ("name", "summary", "licence")),
            f"{row['bytes'] / 1e6:.1f} MB",
            "yes" if row["on_disk"] else "no",
        ]
        for row in sets
    ]
    print_blocks([Table(["Name", "Content", "Licence", "Size", "On disk"], rows)])


def _fetch(arguments: argparse.Namespace) -> None:
    sets = [PublicSet(name) for name in dict.fromkeys(arguments.names or SETS)]
    for public_set in sets:
        files = counted(len(fetch(public_set.pins)), "file")
        if not arguments.json:
            print(f"{public_set.name}: {files} checked in {data_dir()}")
    if arguments.json:
        print_json([public_set.describe() for public_set in sets])


def _check(arguments: argparse.Namespace) -> None:
    from widedeep.data.user.check import Check
    from widedeep.judges.prompting.templates import as_seen

    source = file_source([word for word in (arguments.file, *arguments.words) if word != "--json"])
    data_check = Check(source.reading, source.load(), as_seen)
    show(data_check, arguments.json or "--json" in arguments.words)


def _export(arguments: argparse.Namespace) -> None:
    from widedeep.data.user.export import export
    from widedeep.jobs import job_at
    from widedeep.runs.sources import open_run

    run, job = open_run(arguments.run), job_at(arguments.run)
    if (out := arguments.out).exists():
        is_the_jobs = job is not None and out.resolve().is_relative_to(job.folder.resolve())
        is_kept = is_the_jobs or _belongs_to_run(out, Path(arguments.run), run.config)
        require(not is_kept, f"{out} is one of the run's own files or inputs. Choose another name.")
        require(arguments.overwrite, f"{out} exists. Choose another name, or add --overwrite.")
    reviews = run.reviews if arguments.reasons else None
    show(export(run.rows(), out, arguments.preferences, reviews, job), arguments.json)


def file_source(words: Sequence[str]) -> "UserFile":
    """Built just as a run builds it, so that the two cannot disagree."""
    from widedeep.config.overrides import literal
    from widedeep.data.user.source import UserFile
    from widedeep.sweeps.sweep import Sweep

    files = [word for word in words if "=" not in word or Path(word).exists()]
    require(
        len(files) <= 2 and not any(file.startswith("--") for file in files),
        f"Expected one or two files, then KEY=VALUE settings, but got: {' '.join(files)}",
    )
    paths = map("data.{}={}".format, ("path", "path_b"), map(literal, files))
    settings = [word for word in words if word not in files]
    source = Sweep.parse(["data=file", *settings, *paths]).cells[0].settings.data
    if not isinstance(source, UserFile):
        raise InputError("`data check` is for data=file. For public sets, see `data list`.")
    return source


def _belongs_to_run(out: Path, folder: Path, config: Mapping[str, Any]) -> bool:
    data = config.get("data") or {}
    inputs = [Path(data[key]) for key in ("path", "path_b", "questions") if data.get(key)]
    run_files = [folder / f"{name}.jsonl" for name in ("pairs", "reviews", "verdicts")]
    # A relative path was relative to wherever the run was started, so its name has to do.
    return any(not path.is_absolute() and path.name == out.name for path in inputs) or any(
        path.exists() and path.samefile(out) for path in map(Path.expanduser, inputs + run_files)
    )
