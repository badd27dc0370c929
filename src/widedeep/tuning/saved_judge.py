"""A judge as one JSON file, which holds no secret and is safe to load from a stranger."""

import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints
from urllib.parse import urlsplit

from pydantic import ConfigDict, TypeAdapter, ValidationError

from widedeep.aggregation import Mean, Swap, Vote
from widedeep.config.building import GIVEN
from widedeep.data.catalogue import PublicSet
from widedeep.errors import InputError, checked, require, suggest
from widedeep.files import write_text
from widedeep.formats import listed
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Judge
from widedeep.judges.best_of import BestOf
from widedeep.judges.consensus import Consensus
from widedeep.judges.debate import Debate
from widedeep.judges.grade import Grade
from widedeep.judges.longer import Longer
from widedeep.judges.overlap import Overlap
from widedeep.judges.panel import Panel
from widedeep.judges.prompting.rubrics import without_disk
from widedeep.judges.prompting.templates import read_overrides
from widedeep.judges.recorded import Recorded
from widedeep.judges.reward import Reward
from widedeep.judges.single import Single
from widedeep.judges.widedeep import WideDeep
from widedeep.models.hosted.model import OPENAI_KEY, OPENAI_URL, Model
from widedeep.models.local import LocalModel, TransformersModel
from widedeep.models.secrets import redact
from widedeep.runs.settings import TARGET, is_component
from widedeep.tuning.tuned import Tuned

FORMAT = 1
KEYS_OF_PROVIDERS = {
    OPENAI_URL: OPENAI_KEY,
    "https://api.anthropic.com/v1": "ANTHROPIC_API_KEY",
    "https://api.deepseek.com": "DEEPSEEK_API_KEY",
    "https://api.deepseek.com/v1": "DEEPSEEK_API_KEY",
    "https://api.groq.com/openai/v1": "GROQ_API_KEY",
    "https://api.mistral.ai/v1": "MISTRAL_API_KEY",
    "https://api.together.xyz/v1": "TOGETHER_API_KEY",
    "https://generativelanguage.googleapis.com/v1beta/openai": "GEMINI_API_KEY",
    "https://openrouter.ai/api/v1": "OPENROUTER_API_KEY",
}

_KIND = "widedeep judge"
_JUDGES = (WideDeep, Single, Grade, Panel, Debate, BestOf, Longer, Overlap, Reward, Recorded, Tuned)
_PARTS = (Model, LocalModel, TransformersModel, Vote, Mean, Swap, Consensus, PublicSet)
_TYPES: dict[str, Any] = {cls.__name__: cls for cls in (*_JUDGES, *_PARTS)}
_HOLDING_PARTS = ("llm", "models", "by", "judge", "untuned_aggregation", "data")
_CALLERS_OWN = ("api_key_env", "entra", "headers")
"""A model's credentials, of which a file has no say."""

log = logging.getLogger(__name__)


@checked
def save_judge(judge: Judge, path: str | Path) -> Path:
    """Write a built-in judge with its models, rubric, prompts and all that it has learnt.

    Args:
        judge: Any but a `Scorer` or one of your own, whose code a file can't hold.
        path: A new file, or an earlier saved judge.

    Returns:
        The path. The file's `holds_users_texts` says whether it may quote your data.

    Example:
        >>> load_judge(save_judge(Longer(), "judge.json")).name
        'longer'
    """
    path, node = Path(path).expanduser(), _node_of(judge)
    require_replaceable(path)
    tuned = [part for part in _parts_in(node) if part.get("type") == Tuned.__name__]
    has_texts = any(
        part["examples"] or part["guidelines"] or {"roles", "rubric"}.intersection(part["kept"])
        for part in tuned
    )
    content = {"kind": _KIND, "format": FORMAT, "holds_users_texts": has_texts, "judge": node}
    text = json.dumps(content, ensure_ascii=False, indent=2)
    for llm in spec_of(judge).models:
        text = llm.redact(text)
    write_text(path, f"{text}\n")
    if has_texts:
        log.warning("%s holds texts from your data, so share it as you would the data.", path)
    return path


@checked
def load_judge(
    path: str | Path,
    *,
    api_key_env: str | Mapping[str, str] | None = None,
    model_settings: Mapping[str, Any] | None = None,
) -> Judge:
    """Read what `save_judge` wrote. It runs no code, and reads no other file.

    Args:
        path: The file.
        api_key_env: The variable that holds the key, or one for each host. Without it, only a
            known provider gets a key, from its usual variable.
        model_settings: Arguments of `Model` to set, such as `headers` or `concurrency`.

    Returns:
        A judge that makes the same requests as the saved one.

    Example:
        >>> judge = load_judge(save_judge(Grade(Model("gpt-6-luna")), "judge.json"))
    """
    node = _content_of(Path(path).expanduser()).get("judge")
    models = [part for part in _parts_in(node) if part.get("type") == Model.__name__]
    try:
        hosts = {_host_of(model) for model in models}
        require(
            len(hosts) < 2 or not (isinstance(api_key_env, str) or model_settings),
            f"It calls {listed(sorted(hosts))}. Give api_key_env as a map of each host to its "
            "variable, and no model_settings.",
        )
        named = dict.fromkeys(hosts, api_key_env) if isinstance(api_key_env, str) else api_key_env
        for host in (named or {}).keys() - hosts:
            raise InputError(f"api_key_env names {host}, which it does not call.")
        judge = _Loading(named or {}, model_settings or {}).part(node)
        require(isinstance(judge, _JUDGES), "It holds no judge.")
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    keyless = {_host_of(vars(llm)) for llm in spec_of(judge).models if _is_keyless(llm)}
    if keyless:
        log.warning(
            "The judge calls %s with no key. To send one, name its variable with api_key_env, "
            "which in a command is judge.api_key_env.",
            listed(sorted(keyless)),
        )
    return judge  # type: ignore[no-any-return]


def require_savable(judge: Judge) -> None:
    _node_of(judge)


def require_replaceable(path: str | Path) -> None:
    file = Path(path).expanduser()
    try:
        if file.exists() and file.stat().st_size:
            _content_of(file)
    except InputError as error:
        raise InputError(f"{error} It was not overwritten: choose another path.") from None


def _node_of(part: Any) -> Any:
    if part is None or isinstance(part, list | tuple):
        return part and list(map(_node_of, part))
    cls = type(part)
    require(
        _TYPES.get(cls.__name__) is cls,
        f"{cls.__name__} cannot be saved: a judge's file holds no code, and names no other file.",
    )
    names = [field.name for field in fields(part) if field.name not in _CALLERS_OWN]
    names.sort(key=lambda name: name != "guidelines")  # People edit these, so they come first.
    node = {name: _written(part, name) for name in names}
    if isinstance(part, Model):
        node |= redact({"base_url": part.base_url, "extra": node["extra"]})
    return {"type": cls.__name__, **node}


def _written(part: Any, name: str) -> Any:
    value = getattr(part, name)
    if value is None or name in _HOLDING_PARTS or is_component(value):
        return _node_of(value)
    if name == "rubric":
        return part._rubric and part._rubric.self_contained()
    if name == "prompts":
        return dict(sorted(read_overrides(value).items()))
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, str | int | float):  # As it is, since a fingerprint tells 1 from 1.0.
        return value
    return _adapter(_TYPES[type(part).__name__], name).dump_python([value], mode="json")[0]


@dataclass(frozen=True)
class _Loading:
    key_variables: Mapping[str, str]
    """By host."""
    model_settings: Mapping[str, Any]

    def part(self, node: Any) -> Any:
        if node is None or isinstance(node, list):
            return node and list(map(self.part, node))
        name = str(node.get("type")) if isinstance(node, dict) else "None"
        require(name in _TYPES, f"Unknown type '{name}'. {suggest(name, _TYPES)}")
        cls = _TYPES[name]
        known = [field.name for field in fields(cls) if field.name not in _CALLERS_OWN]
        for key in node.keys() - {"type", *known}:
            raise InputError(
                f"A saved {name} has no key '{key}'. {suggest(key, known or ['type'])}"
            )
        settings = {key: self._setting(cls, key, node[key]) for key in known if key in node}
        if cls is Model:
            settings |= {"api_key_env": self._key_variable(node), **self.model_settings}
        return cls(**settings)

    def _setting(self, cls: type, name: str, value: Any) -> Any:
        if name in _HOLDING_PARTS:
            return self.part(value)
        if name == "rubric":
            return value and without_disk(value)
        if name == "prompts":
            is_texts = isinstance(value, dict) and all(isinstance(v, str) for v in value.values())
            require(value is None or is_texts, "prompts must map templates' names to their texts.")
            return value
        try:
            (validated,) = _adapter(cls, name).validate_python([value])
        except ValidationError as error:
            raise InputError(f"{cls.__name__}'s {name}: {error.errors()[0]['msg']}.") from None
        if isinstance(validated, list):
            return tuple(validated)
        return value if isinstance(value, int | float) else validated

    def _key_variable(self, model: Mapping[str, Any]) -> str | None:
        address = self.model_settings.get("base_url") or model.get("base_url", OPENAI_URL)
        host = _host_of(model)
        return self.key_variables.get(host) or KEYS_OF_PROVIDERS.get(address.rstrip("/"))


def _content_of(path: Path) -> dict[str, Any]:
    def without_targets(node: dict[str, Any]) -> dict[str, Any]:
        """A run stores its judge's settings, and `bias` builds what they name."""
        require(node.keys().isdisjoint({TARGET, GIVEN}), "it names code to import")
        return node

    try:
        content = json.loads(path.read_bytes(), object_hook=without_targets)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved judge: {error}.") from None
    require(
        isinstance(content, dict) and content.get("kind") == _KIND, f"{path} is not a saved judge."
    )
    require(
        content.get("format") == FORMAT,
        f"{path} has format {content.get('format')}, and this version reads {FORMAT}. "
        "Upgrade widedeep.",
    )
    return dict(content)


def _parts_in(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        node = [node.get(name) for name in _HOLDING_PARTS]
    for part in node if isinstance(node, list) else ():
        yield from _parts_in(part)


def _is_keyless(llm: object) -> bool:
    return isinstance(llm, Model) and not (llm.api_key_env or llm.entra or llm.headers)


def _host_of(model: Mapping[str, Any]) -> str:
    return urlsplit(str(model.get("base_url", OPENAI_URL))).netloc.rpartition("@")[2]


@cache
def _adapter(cls: type, name: str) -> TypeAdapter[Any]:
    # In a list, because pydantic takes no config beside a bare dataclass.
    hint = get_type_hints(cls)[name]
    strict = ConfigDict(allow_inf_nan=False, extra="forbid", arbitrary_types_allowed=True)
    return TypeAdapter(list[hint], config=strict)  # type: ignore[valid-type]
