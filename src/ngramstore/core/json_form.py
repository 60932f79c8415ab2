"""Results as JSON, in the one form that every front end gives."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any

from ngramstore.errors import Message
from ngramstore.results import Score

# The key under which each verb's list of results goes.
_LISTS = {"generate": "sentences", "score": "sentences", "top": "ngrams", "sources": "sources", "models": "models"}
_UNESCAPED = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def listing(verb: str, results: list[Any]) -> dict[str, list[Any]]:
    """The document for a verb whose result is a list."""
    return {_LISTS[verb]: list(map(listed, results))}


def listed(result: Any) -> Any:
    """One item of such a list."""
    return {"text": result} if isinstance(result, str) else result


def plain(value: Any, spell: Callable[[Message], str] = str) -> Any:
    """`value` as JSON can hold it. Infinity and NaN, which it cannot, become null."""
    if isinstance(value, Message):
        return spell(value)
    if isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(each, spell) for each in value]
    if is_dataclass(value):
        found = {field.name: plain(getattr(value, field.name), spell) for field in fields(value)}
        return found | {"impossible": math.isinf(value.log10)} if isinstance(value, Score) else found
    if isinstance(value, dict):
        return {key: plain(item, spell) for key, item in value.items()}
    return value.isoformat() if isinstance(value, datetime) else value


def as_json(value: Any, spell: Callable[[Message], str] = str) -> str:
    """One line, with nothing in it that a terminal would act on."""
    document = json.dumps(plain(value, spell), ensure_ascii=False)
    return _UNESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", document)
