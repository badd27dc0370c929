"""A published experiment in DVC: its replies in cache.dvc, and its stage in dvc.yaml."""

import logging
import math
import re
import shlex
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from dvc.exceptions import DvcException
from dvc.repo import Repo

from widedeep.errors import RunStopped, require
from widedeep.files import replacing, write_text
from widedeep.models.secrets import cause_of
from widedeep_paper.inputs import is_carried
from widedeep_paper.replies import CACHE
from widedeep_paper.tracking import PIPELINE, RESULTS, TrackedExperiment, shaping, stages

LISTING, LOCK = Path("cache.dvc"), Path("dvc.lock")
REPLAYING = ("replay=true", "cache_dir=cache", "tracker=none")

_TRACK = ("widedeep", "paper", "--track-only")
_CONFIG = re.compile(r"(conf|experiments)/.*\.yaml")
_PARAMETERS = {"conf/config.yaml": ["defaults", "seed"]}
"""Of any other config file, a stage depends on every value."""


def restore_replies() -> list[str]:
    """Fetch the published files that cache/ lacks, and return the names of them all.

    Unlike `dvc pull`, it leaves alone whatever else lies there.
    """
    if not LISTING.is_file():
        return []
    with _repository("fetch the published replies") as repo:
        repo.fetch(str(LISTING))
        (folder,) = repo.find_outs_by_path(str(CACHE))
        listing = folder.get_dir_cache()
        if listing is None:
            raise DvcException(f"the remote lacks the list that {LISTING} names")
        hashes = {CACHE.joinpath(*parts): content.value for parts, _, content in listing}
        for file in (file for file in hashes if not file.exists()):
            if not folder.cache.exists(hashes[file]):
                raise DvcException(f"the remote lacks {file}")
            with replacing(file) as draft:
                shutil.copyfile(folder.cache.oid_to_path(hashes[file]), draft)
    return [file.name for file in hashes]


def add_replies(files: Sequence[Path]) -> None:
    """File by file: adding the folder would take in strays, and drop what it lacks."""
    if files and not LISTING.is_file():
        write_text(LISTING, yaml.safe_dump({"outs": [{"path": str(CACHE), "hash": "md5"}]}))
    for file in files:
        with _repository("add the replies") as repo:
            repo.add(str(file))


def push_replies() -> None:
    with _repository("push the replies") as repo:
        repo.push(str(LISTING))


def bundled_remote() -> Path | None:
    """The default remote, if it is a folder of this clone."""
    with _repository("read its config") as repo:
        remote = repo.config["remote"].get(repo.config["core"].get("remote"), {})
    folder = Path(remote.get("url", ""))
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else None


def stage_of(tracked: TrackedExperiment, inputs: Sequence[str]) -> dict[str, Any]:
    """dvc.lock spells out a stage's params, so a config that Git ignores is only hashed."""
    configs = [file for file in inputs if _CONFIG.fullmatch(file) and is_carried(file)]
    has_kappa = all("kappa" in run.metrics for run in tracked.runs)
    axes = {"template": ".dvc/series.json", "x": "calls", "y": "kappa"} if has_kappa else {}

    def in_git(file: str, **options: str) -> dict[str, Any]:
        return {(tracked.folder / file).as_posix(): {"cache": False, "persist": True, **options}}

    return {
        "cmd": _command(tracked.overrides),
        "deps": [file for file in inputs if file not in configs],
        "params": [{file: _PARAMETERS.get(file)} for file in configs],
        "outs": [in_git(file) for file in (RESULTS, *tracked.further_files)],
        "metrics": [in_git("metrics.json")],
        "plots": [in_git("plot.csv", **axes)],
    }


def with_stage(name: str, stage: dict[str, Any]) -> str:
    """The text of dvc.yaml with this stage. A YAML writer would lay out all the others anew."""
    text, before = _text(), stages()
    stage = before.get(name, {}) | stage
    title, _, body = textwrap.indent(_as_yaml({name: stage}), "  ").partition("\n")
    if block := _block(name, text):
        comments = "".join(re.findall(r"(?m)^ +#.*\n", block[0]))
        edited = text.replace(block[0], f"{block[1]}{comments}{body}")
    else:
        section = re.compile(r"(?m)^stages:.*\n(?:(?:(?:#.*)?\n)* +\S.*\n)*")
        edited = section.sub(lambda others: f"{others[0]}\n{title}\n{body}", text, count=1)
    _require_stages(edited, before | {name: stage}, name)
    return edited


def with_command(name: str, overrides: Sequence[str]) -> str:
    """The text of dvc.yaml, in which a stage that was written by hand has these overrides."""
    text, before = _text(), stages()
    with _repository(f"read the stage {name}") as repo:
        (present,) = repo.stage.collect(name)
    if shaping(shlex.split(present.cmd)[len(_TRACK) :]) == overrides:
        return text
    command = _command(overrides)
    line = textwrap.indent(_as_yaml({"cmd": command}), "    ")
    if block := _block(name, text):
        text = text.replace(block[0], re.sub(r"    cmd:.*\n", lambda _: line, block[0], count=1))
    _require_stages(text, before | {name: before[name] | {"cmd": command}}, name)
    return text


def record_stage(name: str, text: str) -> None:
    """Write dvc.yaml, and lock the stage as it stands. Nothing is run."""
    before = _text()
    write_text(PIPELINE, text)
    try:
        with _repository(f"record the stage {name}") as repo:
            repo.commit(name, force=True)
    except BaseException:
        write_text(PIPELINE, before)  # One stage that DVC rejects would stop all its commands.
        raise


def _command(overrides: Sequence[str]) -> str:
    # DVC would take Hydra's interpolations for its own.
    return shlex.join([*_TRACK, *REPLAYING, *overrides]).replace("${", "\\${")


def _as_yaml(settings: dict[str, Any]) -> str:
    text: str = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=math.inf)
    return text.replace(": null\n", ":\n")


def _text() -> str:
    text = PIPELINE.read_text(encoding="utf-8") if PIPELINE.is_file() else "stages:"
    return f"{text.rstrip()}\n"


def _block(name: str, text: str) -> re.Match[str] | None:
    """A stage's lines. The first is a group."""
    return re.search(rf"(?m)^(  '?{name}'?:.*\n)(?:(?: *(?:#.*)?\n)*   +\S.*\n)+", text)


def _require_stages(text: str, expected: dict[str, Any], name: str) -> None:
    written = None
    with suppress(yaml.YAMLError):
        written = yaml.safe_load(text)["stages"]
    require(
        written == expected,
        f"The stage {name} cannot be written without changing others. In {PIPELINE}, indent "
        f"stages by two spaces, and define no anchor inside {name}.",
    )


@contextmanager
def _repository(purpose: str) -> Iterator[Repo]:
    logger = logging.getLogger("dvc")
    level = logger.level
    logger.setLevel(logging.CRITICAL)  # It chats on standard output.
    try:
        with Repo() as repo:
            yield repo
    except Exception as error:  # Each kind of remote raises its own.
        raise RunStopped(
            f"DVC could not {purpose}: {cause_of(error).rstrip('.')}. Once that is fixed, run "
            "this again. No reply is paid for twice."
        ) from None
    finally:
        logger.setLevel(level)
