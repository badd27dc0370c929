"""Prompt templates, and the rules that keep the text inside them as data.

A method's templates are `prompts/METHOD/NAME.LANGUAGE.j2`, beside those of `prompts/common`.
Texts go in as variables and are never parsed as templates.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import jinja2
import yaml
from jinja2.sandbox import SandboxedEnvironment

from widedeep.errors import InputError, require, suggest
from widedeep.files import BUNDLED
from widedeep.models.messages import Message, digest
from widedeep.records import SET_REFERENCE, AnyItem, Item, Pair, Turn

Language = Literal["en", "zh"]
Overrides = str | Path | Mapping[str, str]
"""A folder of templates, or their texts by file name."""

PROMPTS = Path(__file__).parents[1] / "prompts"
_HAN = re.compile("[\u4e00-\u9fff]")
_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")
_WORD = re.compile(r"[^\W\d_\u4e00-\u9fff]+")
_CHAT_TOKEN = re.compile(
    r"""
    <(?= [|｜][\w▁]+[|｜]> | \|\w+> | \w+\|>               # ChatML, Llama 3, DeepSeek, Gemma 4
       | (?:start|end)_of_\w+> | [be]os> | [se]op> | seed:\w+> | /?s> | </?SYS>>
       | extra_id_\d+> | SPECIAL_\d+> )
    | \[(?= /?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS|gMASK)\] | \|\w+\|\] )
    """,
    re.VERBOSE,
)
"""The first character of a marker that some model's chat template uses."""
_TAG = re.compile(r"[<＜]\s*/?\s*(\w+)")


@cache
def _packaged(folder: str) -> dict[str, str]:
    return _read_folder(PROMPTS / folder)


BUILT_IN: ContextVar[Callable[[str], dict[str, str]]] = ContextVar("built_in", default=_packaged)
"""Gives a folder's templates by name. A migration sets those of an earlier release."""


class Templates:
    """One method's templates, then those of its subfolder `variant`, then the user's `overrides`.

    A later file replaces an earlier one of the same name.
    """

    def __init__(self, method: str, overrides: Overrides | None = None, variant: str = "") -> None:
        built_in = BUILT_IN.get()
        self._sources: dict[str, str] = {}
        for folder in ("common", method, f"{method}/{variant}"):
            self._sources |= built_in(folder.rstrip("/"))
        self._replaced = read_overrides(overrides)
        variants = (PROMPTS / method).glob("*/") if self._replaced else ()
        of_variants = {
            t for folder in variants for t in built_in(f"{method}/{folder.name}").items()
        }
        known = {*self._sources, *dict(of_variants)}
        for name, source in self._replaced.items():
            require(name in known, f"No prompt is named {name}. {suggest(name, known)}")
            if name in self._sources or (name, source) not in of_variants:
                self._sources[name] = source
        self._compiled: dict[str, jinja2.Template] = {}
        # A user's mistake must show now. Ours compile when used.
        for name in self._replaced.keys() & self._sources.keys():
            self._compile(name)

    def render(self, name: str, language: Language, /, **values: object) -> str:
        """A prompt that exists only in English serves every language."""
        file = f"{name}.{language if f'{name}.{language}.j2' in self._sources else 'en'}.j2"
        try:
            return (self._compiled.get(file) or self._compile(file)).render(values).strip()
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise InputError(
                f"The prompt {name}.{language}.j2 failed: {error}. "
                f"It can use: {', '.join(values) or 'no variables'}."
            ) from None

    def is_replaced(self, name: str, language: Language) -> bool:
        return f"{name}.{language}.j2" in self._replaced

    def show(self, pair: Pair, language: Language, reference: bool = False) -> str:
        """The task's framing, the question and both responses, with response a as Assistant 1."""
        first, second = (_with_own_context(pair, side, language) for side in (0, 1))
        return self.render(
            "pair",
            language,
            framing=self.render("framing", language, task=pair.task),
            history=pair.history,
            question=pair.question,
            first=first,
            second=second,
            reference=pair.reference if reference else None,
            mark=self.mark(texts_of(pair)),
        )

    def answer(self, item: Item, number: int, reference: bool) -> dict[str, object]:
        """The variables of a prompt that shows one response."""
        response = item.responses[number - 1]
        history = [Turn(question, answer, "") for question, answer in item.history]
        # The marks of released prompts come from a pair whose other side is empty.
        blanks = [""] * (1 + len(history))
        alone = replace(item, responses=(response,), label=None)
        return {
            "history": history,
            "question": item.question,
            "answer": response,
            "reference": item.reference if reference else None,
            "mark": self.mark([*texts_of(alone), *blanks]),
        }

    def examples(
        self,
        language: Language,
        keys: str,
        exchange: Callable[[Any], tuple[str, object]],
        **values: object,
    ) -> tuple[Message, ...]:
        """The worked examples as a dialogue. `exchange` makes a prompt and a reply of each."""
        name = f"examples.{language}.j2"
        if name not in self._sources:
            return ()
        try:
            written = self.render("examples", language, **values)
            exchanges = list(map(exchange, yaml.safe_load(written)))
        except (yaml.YAMLError, TypeError, LookupError):
            raise InputError(f"{name} must be a YAML list of {keys}.") from None
        return tuple(
            message
            for prompt, reply in exchanges
            for message in (Message("user", prompt), Message("assistant", str(reply)))
        )

    def bytes_hash(self) -> str:
        return digest(repr(sorted(self._sources.items())))

    def mark(self, texts: Iterable[str]) -> str:
        """A suffix for our tags that no text can have guessed, or "" if no text imitates them."""
        joined = "\n".join(sorted(texts))
        imitated = any(tag.lower().startswith(self._tags) for tag in _TAG.findall(joined))
        return f"_{digest(joined)[:8]}" if imitated else ""

    def __getstate__(self) -> dict[str, Any]:
        """Jinja's objects can't be pickled, and are made again."""
        return {"_sources": self._sources, "_replaced": self._replaced, "_compiled": {}}

    @cached_property
    def _environment(self) -> jinja2.Environment:
        """Others' templates may come with a saved judge, and must not reach Python."""
        return (SandboxedEnvironment if self._replaced else jinja2.Environment)(
            loader=jinja2.DictLoader(self._sources),
            undefined=jinja2.StrictUndefined,
            finalize=_defuse,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    @cached_property
    def _tags(self) -> tuple[str, ...]:
        return tuple({tag for source in self._sources.values() for tag in _TAG.findall(source)})

    def _compile(self, name: str) -> jinja2.Template:
        try:
            template = self._compiled[name] = self._environment.get_template(name)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"The prompt {name}, line {error.lineno}: {error.message}") from None
        template.globals = dict(template.globals)  # Each render copies them, and a ChainMap slowly.
        return template


def grading_templates() -> Templates:
    return _grading_templates(BUILT_IN.get())


@cache
def _grading_templates(built_in: object) -> Templates:
    return Templates("grading")


def read_overrides(overrides: Overrides | None) -> dict[str, str]:
    """A folder that is not here may be a bundled one, such as experiments/first_prompts."""
    if not isinstance(overrides, str | Path):
        return dict(overrides or {})
    sources = _read_folder(Path(overrides)) or _read_folder(BUNDLED / overrides)
    require(sources, f"The prompts folder {overrides} is missing or has no .j2 file.")
    return sources


def as_seen(item: AnyItem) -> str:
    """The item as a judge's prompts show it by default."""
    language, reference = language_of(item), SET_REFERENCE not in item.extra
    if isinstance(item, Pair):
        return Templates("common").show(item, language, reference)
    if len(item.responses) == 1:
        return show_item(item, 1, language, reference)
    return "\n\n".join(
        f"--- {n} ---\n{show_item(item, n, language, reference)}" for n in item.numbers
    )


def show_item(item: Item, number: int, language: Language, reference: bool = False) -> str:
    """One of the item's responses, with all that a judge sees beside it."""
    templates = grading_templates()
    shown = templates.render("response", language, **templates.answer(item, number, reference))
    return with_background(item, language, shown)


def with_background(
    item: Item, language: Language, prompt: str, templates: Templates | None = None
) -> str:
    """The prompt, after the item's system prompt and context if it has any."""
    if not (item.system or item.context):
        return prompt
    if not (templates and templates.is_replaced("background", language)):
        templates = grading_templates()
    values = {"system": item.system, "context": item.context}
    mark = templates.mark(texts_of(item))
    return f"{templates.render('background', language, mark=mark, **values)}\n\n{prompt}"


def _with_own_context(pair: Pair, side: int, language: Language) -> str:
    """A response, after its context if the two sides were given different ones."""
    if not pair.contexts:
        return pair.responses[side]
    templates = grading_templates()
    values = {"system": None, "context": pair.contexts[side], "answer": pair.responses[side]}
    return templates.render("side", language, mark=templates.mark(texts_of(pair)), **values)


def contexts_of(item: AnyItem) -> tuple[str | None, ...]:
    """What each response was given beside the question."""
    return item.contexts or (item.context,) * len(item.responses)


def language_of(item: AnyItem) -> Language:
    """Chinese if the item has at least as many Chinese characters as words in other scripts."""
    text = " ".join([item.question, *item.responses])
    han = 0 if text.isascii() else len(_HAN.findall(text))
    if not han or len(_KANA_OR_HANGUL.findall(text)) > han / 5:
        return "en"
    return "zh" if han >= len(_WORD.findall(text)) else "en"


def texts_of(item: AnyItem) -> list[str]:
    """Everything of an item that a prompt may quote."""
    earlier = [text for turn in item.history for text in turn]
    background = filter(None, [item.system, *dict.fromkeys(contexts_of(item))])
    return [item.question, *item.responses, item.reference or "", *earlier, *background]


def _read_folder(folder: Path) -> dict[str, str]:
    try:
        return {file.name: file.read_text(encoding="utf-8-sig") for file in folder.glob("*.j2")}
    except UnicodeDecodeError:
        raise InputError(f"The prompts in {folder} must be saved as UTF-8.") from None


def _defuse(value: object) -> object:
    """Servers take a quoted `<|im_end|>` for the real thing; a zero-width space stops that."""
    if isinstance(value, str) and ("<" in value or "[" in value):
        return _CHAT_TOKEN.sub("\\g<0>\u200b", value)
    return value
