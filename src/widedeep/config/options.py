"""The keys that the options of a cell take, such as `layers` for `aggregation=vote`."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from omegaconf import DictConfig, OmegaConf

from widedeep.config.building import GIVEN, Given, locate
from widedeep.errors import InputError
from widedeep.runs.settings import TARGET

WIRING = "judge.wiring"
_PARTS = ("data", "llm", "roles", "aggregation", "judge", WIRING, "study", "tracker")


def keys_taken(config: DictConfig, given: Given) -> set[str]:
    return {f"{part}.{key}" for part, _, keys in _options(config, given) for key in keys}


def keys_not_taken(config: DictConfig, given: Given) -> list[str]:
    """Those that are set, although the option does not take them."""
    return [
        f"{part}.{key}"
        for part, node, keys in _options(config, given)
        # With `judge.by=NAME`, the other keys are that judge's.
        if not ("by" in keys and isinstance(node.get("by"), str))
        for key in node
        if key not in (TARGET, GIVEN, *keys)
    ]


def _options(config: DictConfig, given: Given) -> Iterator[tuple[str, Any, list[str]]]:
    """Each part with its node and its keys. The builder reports one that can't be imported."""
    for part in _PARTS:
        if not isinstance(node := OmegaConf.select(config, part), DictConfig):
            continue
        if part == "roles" and node.get("source") in ("generated", "none"):
            yield part, node, ["source"]  # Their target takes a list too, but as their replacement.
        elif GIVEN in node:
            yield part, node, list(inspect.signature(type(given[tuple(node[GIVEN])])).parameters)
        elif TARGET in node:
            with suppress(InputError, ValueError):
                yield part, node, list(inspect.signature(locate(node[TARGET], part)).parameters)
        elif part == WIRING:
            yield part, node, []  # A key was set on one of ours, which is only a name.
