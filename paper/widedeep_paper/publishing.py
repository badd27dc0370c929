"""`widedeep paper experiments=NAME`: all that a colleague needs to rebuild and replay it."""

import logging
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from widedeep.config.overrides import literal
from widedeep.data.catalogue import Demo, PublicSet
from widedeep.document import Block, Code, Printable
from widedeep.errors import RunStopped, WideDeepError, require
from widedeep.formats import count, listed
from widedeep.models.client import DEFAULT_CACHE_DIR
from widedeep.runs.sources import open_run
from widedeep.sweeps.planning import plan_sweep
from widedeep.sweeps.running import run_sweep
from widedeep.sweeps.sweep import Sweep
from widedeep_paper import pipeline
from widedeep_paper.build import require_clone, require_free_name
from widedeep_paper.inputs import inputs_of, is_carried, is_uncommitted, noting_reads
from widedeep_paper.provenance import Provenance, named_files
from widedeep_paper.replies import CACHE, Replies
from widedeep_paper.sections import DISCUSSED
from widedeep_paper.tracking import (
    PIPELINE,
    TrackedExperiment,
    finish,
    has_stage,
    name_of,
    provenance_for,
    shaping,
    stages,
    track,
    tracked_from,
)

_SETTINGS_AND_CODE = (".yaml", ".yml", ".py")

log = logging.getLogger("widedeep.paper")


@dataclass(frozen=True)
class Publication(Printable):
    folder: Path
    replies: int = 0
    """How many were added to the published ones."""
    to_commit: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """The files and plug-ins that are outside the clone, or that Git ignores."""
    disclosed: list[str] = field(default_factory=list)
    """What sharing would tell of data that Git does not hold yet, in words."""
    awaits_push: bool = False

    def blocks(self) -> Iterator[Block]:
        if self.replies:
            yield f"Replies added to {pipeline.LISTING}: {count(self.replies)}"
        if self.left_out:
            yield (
                f"Git will not carry {listed(self.left_out)}. A colleague gets the paper's "
                "section all the same, but needs a copy to replay it."
            )
        if self.disclosed:
            yield (
                f"The commands below share {listed(self.disclosed)}. Nothing has left this "
                "machine yet. If your data is private, take this back as docs/research.md says."
            )
        push = [f"dvc push {pipeline.LISTING}"] if self.awaits_push else []
        commit = ["git", "commit", "-m", f"Publish {self.folder.name}"]
        git = [shlex.join(["git", "add", *self.to_commit]), shlex.join(commit)]
        if commands := push + (git if self.to_commit else []):
            yield "To share it:"
            yield from map(Code, commands)
        else:
            yield "There is nothing to commit."

    def to_dict(self) -> dict[str, Any]:
        names = ("replies", "to_commit", "left_out", "awaits_push")
        return {"tracked": str(self.folder)} | {name: getattr(self, name) for name in names}


def publish(typed: Sequence[str]) -> Publication:
    """Run the experiment, and publish nothing unless it finishes."""
    require_clone()
    words = list(map(_portable, typed))
    if not (Path(".git").exists() and Path(".dvc").is_dir()) or "DVC_STAGE" in os.environ:
        log.warning("Only its runs are tracked. To publish, run this in a Git clone, outside DVC.")
        folder = track(words).write()
        return Publication(folder, to_commit=[folder.as_posix()])
    opened: set[str] = set()
    with provenance_for(words).importable():
        with noting_reads(opened):
            sweep = Sweep.parse(words)
            name = name_of(sweep)
            sweep.check()
        caches = _caches(sweep)
        outputs = [Path(sweep.cells[0].settings.runs_dir), *caches]
        _require_publishable(sweep, inputs_of(sweep, opened, outputs))
        added = 0
        if models := [llm for cell in sweep.cells for llm in cell.models]:
            replies = Replies(pipeline.restore_replies(), caches)
            tracked = _run_and_replay(sweep, replies, opened)
            pipeline.add_replies(replies.write(name, models))
            added = len(replies.unpublished)
        else:
            with noting_reads(opened):
                finish(sweep)
            tracked = tracked_from(sweep)
    inputs = inputs_of(sweep, opened, outputs)
    _write(tracked, inputs)
    return _share(sweep, tracked.folder, inputs, added)


def _share(sweep: Sweep, folder: Path, inputs: Sequence[str], replies: int) -> Publication:
    """Push the replies, unless that would take what may be private off this machine."""
    remote = pipeline.bundled_remote()
    left_out = [path for path in inputs if not is_carried(path)]
    written = [pipeline.LISTING, remote, PIPELINE, pipeline.LOCK, folder]
    shared = [path.as_posix() for path in written if path]
    shared += [path for path in inputs if path not in left_out]
    left_out += [str(plug_in) for plug_in in Provenance.read(folder).plug_ins if not plug_in.root]

    cells = [cell for cell in sweep.cells if not isinstance(cell.settings.data, PublicSet | Demo)]
    data_files = named_files(cells, ["data"])
    disclosed = [path for path in data_files if path in shared and is_uncommitted(path)]
    is_in_git = data_files and not disclosed and set(data_files) <= set(shared)
    may_be_private = bool(cells and not is_in_git)
    if may_be_private and replies:
        disclosed.append("replies that can quote your data")

    has_models = any(cell.models for cell in sweep.cells) and pipeline.LISTING.is_file()
    awaits_push = has_models and may_be_private and not remote
    if has_models and not awaits_push:
        pipeline.push_replies()
    to_commit = list(filter(is_uncommitted, shared))
    return Publication(folder, replies, to_commit, left_out, disclosed, awaits_push)


def _portable(word: str) -> str:
    """With paths from the top of the clone. A model's stays, since its replies are filed by it."""
    is_model = "model" in word.partition("=")[0]
    return word if is_model else word.replace(f"{Path.cwd()}{os.sep}", "")


def _caches(sweep: Sweep) -> list[Path]:
    """Where its replies may have been paid for. An earlier run's folder names its own cache."""
    folders = [sweep.cells[0].settings.cache_dir, DEFAULT_CACHE_DIR, str(CACHE)]
    for cell in (cell for cell in sweep.cells if cell.models and cell.run_path.is_dir()):
        with suppress(WideDeepError):
            folders.append(open_run(cell.run_path).config.get("cache_dir"))
    return list(dict.fromkeys(map(Path, filter(None, folders))))


def _require_publishable(sweep: Sweep, inputs: Sequence[str]) -> None:
    """Before any call is paid for."""
    name = name_of(sweep)
    require_free_name(name)
    require(
        has_stage(name) or name not in stages(),
        f"{PIPELINE} has another stage called {name}. Rename your experiment.",
    )
    require(
        sweep.cells[0].settings.cache_dir or not any(cell.models for cell in sweep.cells),
        "Publishing needs a cache_dir, to keep the replies.",
    )
    for file in filter(is_carried, (path for path in inputs if path.endswith(_SETTINGS_AND_CODE))):
        text = Path(file).read_text(encoding="utf-8", errors="replace")
        require(
            not any(secret in text for secret in sweep.secrets),
            f"{file} holds a secret, which publishing would share. Put it in an environment "
            "variable, and refer to that as ${oc.env:NAME}.",
        )


def _run_and_replay(sweep: Sweep, replies: Replies, opened: set[str]) -> TrackedExperiment:
    """The replay is the stage's, so it shows that the replies suffice, and which they are."""
    with replies.lent(), TemporaryDirectory() as runs_dir:
        # A launcher's jobs are lent nothing, so they get only a sweep that has calls to make.
        has_jobs = sweep.composition.launcher != "basic" and plan_sweep(sweep, exact=True).calls
        finish(sweep, here=not has_jobs)
        places = {"cache_dir": sweep.cells[0].settings.cache_dir, "runs_dir": runs_dir}
        words = [*shaping(sweep.overrides), "replay=true", "tracker=none"]
        words += [f"{key}={literal(str(folder))}" for key, folder in places.items()]
        with _quietly(), noting_reads(opened):
            replay = Sweep.parse(words)
            if run_sweep(replay, here=True).error:
                raise RunStopped(
                    f"{name_of(sweep)} ran, but does not replay, so nothing was published. "
                    + _why_no_replay(replies)
                )
        return tracked_from(replay)


def _why_no_replay(replies: Replies) -> str:
    if replies.outages:
        return f"Calls failed ({listed(sorted(replies.outages))}). Run this again to retry them."
    return (
        "Its requests must be the same each time. A secret on the command line is not stored, so "
        "if they depend on one, give it as ${oc.env:NAME}."
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """The run has just said all that its replay would."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _write(tracked: TrackedExperiment, inputs: Sequence[str]) -> None:
    if tracked.name in DISCUSSED and has_stage(tracked.name):
        text = pipeline.with_command(tracked.name, tracked.overrides)
    else:
        text = pipeline.with_stage(tracked.name, pipeline.stage_of(tracked, inputs))
    tracked.write()
    pipeline.record_stage(tracked.name, text)
