"""JSON that is the same on every machine, and that a diff shows well."""

import json
from collections.abc import Mapping
from typing import Any

_DIGITS = 6
"""Beyond these, floats differ between machines."""


def rounded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    return round(value, _DIGITS) + 0.0 if isinstance(value, float) else value


def as_json(value: Any, depth: int) -> str:
    """Anything below `depth` stays on one line, so that a diff shows whole rows."""

    def lines(node: Any, level: int) -> str:
        if level == depth or not node or not isinstance(node, dict | list):
            return json.dumps(node, ensure_ascii=False)
        if isinstance(node, list):
            brackets, items = "[]", [json.dumps(item, ensure_ascii=False) for item in node]
        else:
            brackets = "{}"
            items = [f"{lines(key, depth)}: {lines(v, level + 1)}" for key, v in node.items()]
        body = ",\n".join(" " * (level + 1) + item for item in items)
        return f"{brackets[0]}\n{body}\n{' ' * level}{brackets[1]}"

    return lines(value, 0) + "\n"
