"""Naming runs and their data sets by the settings that differ."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, Protocol

Settings = dict[str, str]
"""Keys and values as they would be typed after `widedeep run`."""

_LEADING = ("arm", "judge", "llm.model", "judge.width", "judge.depth", "aggregation", "roles")
"""The keys that a name prefers, where several would tell the same runs apart."""
_AS_TYPED = {"judge.llm": "llm", "judge.roles.source": "roles", "judge.roles": "roles"}
_INCIDENTAL = (
    *("judge.seed", "judge.data"),
    *("concurrency", "timeout", "retries", "threads", "batch", "poll_seconds", "headers"),
    *("requests_per_minute", "tokens_per_minute", "base_url", "api_key_env"),
    *("price_in", "price_out", "price_cached", "price_date"),
)
_LONGEST_VALUE = 40


class Described(Protocol):
    """A run, or just as much of it as a name needs."""

    @property
    def config(self) -> Mapping[str, Any]: ...

    @property
    def metrics(self) -> Mapping[str, Any]: ...


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its dotted key. A group's value is its class, in lower case."""
    for key, value in config.items():
        if key == "_target_":
            yield prefix.rstrip("."), str(value).rpartition(".")[2].lower()
        elif isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
            yield from flatten({str(at): item for at, item in enumerate(value)}, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", "+".join(map(str, value)) if isinstance(value, list) else value


def differing_settings(runs: Sequence[Described]) -> list[Settings]:
    """For each run, the settings that shape verdicts and on which some runs differ."""
    settings = [shaping_settings(run) for run in runs]
    keys = _keys(settings)
    differing = [key for key in keys if len({flat[key] for flat in settings if key in flat}) > 1]
    return [{key: flat[key] for key in differing if key in flat} for flat in settings]


def names(settings: Sequence[Settings], last_resorts: Sequence[str]) -> list[str]:
    """For each, as few of its settings as tell it from the others, or else its last resort too."""
    chosen: list[str] = []

    def kinds(keys: Sequence[str]) -> int:
        return len({tuple(flat.get(key) for key in keys) for flat in settings})

    for key in _keys(settings):
        if kinds([*chosen, key]) > kinds(chosen):
            chosen.append(key)
    short_names = [spelled({key: flat[key] for key in chosen if key in flat}) for flat in settings]
    return [
        name if short_names.count(name) == 1 else f"{name} {last_resort}".lstrip()
        for name, last_resort in zip(short_names, last_resorts, strict=True)
    ]


def spelled(settings: Settings) -> str:
    return " ".join(f"{key}={_shortened(value)}" for key, value in settings.items())


def data_names(runs: Sequence[Described]) -> list[str]:
    """For each run, a name that it shares with exactly the runs on the same pairs."""
    data_keys = [(data_name(run), _data_version(run)) for run in runs]
    versions: dict[str, dict[str, Settings]] = defaultdict(dict)
    for (name, version), run in zip(data_keys, runs, strict=True):
        versions[name].setdefault(version, _data_settings(run))
    full: dict[tuple[str, str], str] = {}
    for name, by_version in versions.items():
        suffixes = names(
            list(by_version.values()), [f"version {version[:8]}" for version in by_version]
        )
        full |= {
            (name, v): f"{name} {words}".rstrip()
            for v, words in zip(by_version, suffixes, strict=True)
        }
    return [full[key] for key in data_keys]


def data_name(run: Described) -> str:
    """A user's file goes by its own name, unless they gave it another."""
    name, path = run.metrics.get("data", "this data"), run.config.get("data", {}).get("path")
    return str(PurePath(path).name or name if name == "file" and path else name)


def _keys(settings: Sequence[Settings]) -> list[str]:
    return list(dict.fromkeys([*_LEADING, *(key for flat in settings for key in flat)]))


def _data_settings(run: Described) -> Settings:
    data_settings = flatten({"data": run.config.get("data", {})})
    kind = "kind", run.metrics.get("kind")  # Figures of different kinds cannot be compared.
    return {key: _typed(value) for key, value in [*data_settings, kind] if value is not None}


def _data_version(run: Described) -> str:
    """A whole public set is the same under every seed, although its hash is not."""
    settings = _data_settings(run)
    if settings.get("data") == "publicset" and "data.limit" not in settings:
        return str(sorted(item for item in settings.items() if item[0] != "data.seed"))
    return f"{run.metrics.get('data_hash')}{run.metrics.get('kind', '')}"


def shaping_settings(run: Described) -> Settings:
    """Those of the judge, its aggregation and the seed."""
    settings = {}
    for key, value in flatten(run.config):
        if key.partition(".")[0] in ("judge", "aggregation", "seed"):
            for stored, typed in _AS_TYPED.items():
                key = key.replace(stored, typed)
            if not any(f".{part}." in f".{key}." for part in _INCIDENTAL):
                settings[key] = _typed(value)
    return settings | {"judge": run.metrics["judge"]}


def _typed(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


def _shortened(text: str) -> str:
    half = _LONGEST_VALUE // 2
    return text if len(text) <= _LONGEST_VALUE else f"{text[:half]}…{text[-half:]}"


def slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]
