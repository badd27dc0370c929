"""From the tracked runs to paper/build/, and from there to the PDF."""

import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import typst

from widedeep.errors import InputError, require
from widedeep.formats import listed
from widedeep.reporting.figures.style import save
from widedeep_paper.from_wandb import read_project
from widedeep_paper.own_section import own_section
from widedeep_paper.parts import Section, as_latex, for_typst
from widedeep_paper.sections import DISCUSSED, IN_README, SECTIONS
from widedeep_paper.tracking import RUNS, TrackedExperiment, run_command, tracked_names

HOME = RUNS.parent
SOURCE, PDF, BUILD = HOME / "paper.typ", HOME / "paper.pdf", HOME / "build"
OVERVIEW = HOME / "overview.png"
"""The README's figure, and the only product that is committed."""
_HELPERS = ("claims.typ", "layout.typ")
"""An error is placed where the text calls them."""


def build_paper(wandb_project: str | None = None, words: Sequence[str] = ()) -> dict[str, Path]:
    """Build the paper, and say what was written. `words` add an experiment that W&B holds."""
    require_clone()
    names = list(dict.fromkeys([*DISCUSSED, *tracked_names()]))
    if wandb_project:
        _build(read_project(wandb_project, names, words))
    else:
        _build([TrackedExperiment.read(name, is_own=name not in DISCUSSED) for name in names])
    return {"figures": BUILD / "figures", "tables": BUILD / "tables", "paper": PDF}


def require_clone() -> None:
    require(SOURCE.is_file(), f"There is no {SOURCE} here. Run this in a clone of widedeep.")


def require_free_name(name: str) -> None:
    is_taken = name not in DISCUSSED and name in {make.__name__ for make in SECTIONS}
    require(not is_taken, f"The paper has a section {name}. Rename your experiment.")


def _build(experiments: Sequence[TrackedExperiment]) -> None:
    by_name = {tracked.name: tracked for tracked in experiments}
    read = {make: [by_name[name] for name in names] for make, names in SECTIONS.items()}
    sections = {make.__name__: (_section(make, inputs), inputs) for make, inputs in read.items()}
    for name in (name for name in by_name if name not in DISCUSSED):
        require_free_name(name)
        sections[name] = own_section(by_name[name]), [by_name[name]]
    shutil.rmtree(BUILD, ignore_errors=True)
    for folder in ("figures", "tables"):
        (BUILD / folder).mkdir(parents=True)
    content = {name: _export(name, *made) for name, made in sections.items()}
    text = json.dumps(content, indent=1, ensure_ascii=False)
    (BUILD / "content.json").write_text(text + "\n", encoding="utf-8")
    save(sections[IN_README][0].figures[""], OVERVIEW)
    PDF.write_bytes(_compile())


def _section(make: Callable[..., Section], experiments: Sequence[TrackedExperiment]) -> Section:
    try:
        return make(*experiments)
    except KeyError as error:
        raise InputError(
            f"The paper's section on {listed(tracked.name for tracked in experiments)} "
            f"needs {error}, which its runs lack. "
            "Track it with the sets and settings that the text discusses."
        ) from None


def _export(
    name: str, section: Section, experiments: Sequence[TrackedExperiment]
) -> dict[str, Any]:
    """Write the section's figures and tables, and return what the Typst source reads."""
    files = {key: BUILD / "figures" / f"{name}{key and '-'}{key}.pdf" for key in section.figures}
    for key, figure in section.figures.items():
        save(figure, files[key])
    for key, table in section.tables.items():
        (BUILD / "tables" / f"{name}-{key}.tex").write_text(as_latex(table), encoding="utf-8")
    return {
        **section.facts,
        "name": name,
        "is_own": experiments[0].name not in DISCUSSED,
        "experiments": [tracked.name for tracked in experiments],
        "answers": [answer for tracked in experiments for answer in tracked.answers],
        "commands": [run_command(tracked.overrides) for tracked in experiments],
        "runs": [run.name for tracked in experiments for run in tracked.runs],
        "figures": {key: file.relative_to(HOME).as_posix() for key, file in files.items()},
        "tables": {key: for_typst(table) for key, table in section.tables.items()},
    }


def _compile() -> bytes:
    try:
        # The text is in Typst's own fonts. The machine's draw what those lack, such as Chinese.
        pdf = typst.compile(str(SOURCE), root=str(HOME), timestamp=0)
    except typst.TypstError as error:
        places = [line.strip(" ┌─") for line in error.diagnostic.splitlines() if "┌─" in line]
        places = [place for place in places if not any(file in place for file in _HELPERS)]
        raise InputError(f"Typst cannot compile {next(iter(places), SOURCE)}: {error}") from None
    assert isinstance(pdf, bytes)
    return pdf
