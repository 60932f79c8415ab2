"""Picks fields out of records by paths such as `author.id` and `messages[].content`."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

from ngramstore.errors import ArgumentError, InputError, option
from ngramstore.text.characters import printable

SAMPLE_RECORDS = 1000
MAX_RECORD_CHARS = 256_000_000
Located = tuple[str, Any]
"""A record, after the words that say where it is: `line 7`."""

NUMBER_OR_DATE = re.compile(r"[\d\s.,:/+\-%TZ]*|true|false", re.IGNORECASE)


def folded(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").split()).casefold()


class Field:
    def __init__(self, path: str) -> None:
        self.path = path
        self._steps = [step for step in re.split(r"\.|(\[\])", path) if step]
        self.found = False
        """Whether any record has had it, even as null."""

    def values(self, record: Any) -> list[Any]:
        """Its values in one record, without nulls. A list gives each of its items."""
        if type(record) is dict and type(value := record.get(self.path)) is str:
            self.found = True
            return [value]
        return list(self._follow(record, self._steps))

    def _follow(self, value: Any, steps: list[str]) -> Iterator[Any]:
        if isinstance(value, list):
            for item in value:
                yield from self._follow(item, steps)
        elif steps[:1] == ["[]"]:
            yield from self._follow(value, steps[1:])
        elif not steps:
            self.found = True
            if isinstance(value, dict):
                raise InputError(f"{self.path!r} holds an object; name one of its fields: {_names(value)}")
            # pandas writes a missing value as NaN.
            if value is not None and (not isinstance(value, float) or math.isfinite(value)):
                yield value
        elif isinstance(value, dict):
            # A key may itself hold dots, as the header of a flattened export does.
            for taken in range(1, len(steps) + 1):
                if (key := _key(value, ".".join(steps[:taken]))) is not None:
                    yield from self._follow(value[key], steps[taken:])
                    return


def spelled(value: Any) -> str:
    """A value as tags, names and conditions have it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    # A column of ids with one null in it comes out of pandas as floats.
    text = printable(str(value).strip())
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


class Condition(NamedTuple):
    field: Field
    value: str
    equal: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        path, sign, value = text.partition("=")
        if not (sign and path.removesuffix("!").strip()) or value.startswith("="):
            raise ArgumentError(f"{option('--where')} takes PATH=VALUE or PATH!=VALUE, not {text!r}")
        return cls(Field(path.removesuffix("!").strip()), _comparable(value), not path.endswith("!"))

    def holds(self, record: Any) -> bool:
        """A list equals each of its items. A value that is missing or blank equals `null` and nothing at all."""
        values = [text for value in self.field.values(record) if (text := _comparable(value))]
        return (self.value in (values or ("null", ""))) == self.equal


def _comparable(value: Any) -> str:
    text = spelled(value)
    # Spreadsheets write TRUE, and pandas True.
    return text.lower() if text in ("TRUE", "True", "FALSE", "False") else text


def _key(record: dict[str, Any], name: str) -> str | None:
    return name if name in record else next((key for key in record if folded(key) == folded(name)), None)


def _names(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(name[:60] for name in listed[:40]) + (", ..." if len(listed) > 40 else "")


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value[:SAMPLE_RECORDS]:
            yield from _leaves(item, path + "[]")
    else:
        yield path, value


def only_text_field(sample: list[Located], is_table: bool = False) -> str:
    """The one field that holds text. Numbers and dates are not text."""
    leaves = [leaf for _, record in sample for leaf in _leaves(record)]
    texts = {path for path, value in leaves if isinstance(value, str) and not NUMBER_OR_DATE.fullmatch(value)}
    if len(texts) != 1:
        otherwise = f", or with {option('--column')} if there is no header" * is_table
        raise InputError(
            f"holds records; choose the text with {option('--field')}{otherwise}. Its fields are: {field_names(sample)}"
        )
    return texts.pop()


def field_names(sample: list[Located]) -> str:
    return _names(dict.fromkeys(path for _, record in sample for path, _ in _leaves(record)))


def no_such_field(path: str, names: str) -> InputError:
    return InputError(f"has no field {path!r}; its fields are: {names}")


def shared_list(text_path: str, other_paths: list[str]) -> list[str]:
    """The keys that lead to the innermost list which holds both the text and something said about it."""
    pieces = text_path.split("[]")
    for depth in range(len(pieces) - 1, 0, -1):
        prefix = "[]".join(pieces[:depth]) + "[]"
        if any(folded(path).startswith(folded(prefix)) for path in other_paths):
            return [key for key in prefix.replace("[]", "").split(".") if key]
    return []


def one_item_each(record: Any, keys: list[str]) -> Iterator[Any]:
    """A copy of the record for each item of the list at `keys`, holding that item alone."""
    if isinstance(record, list):
        for item in record:
            yield from one_item_each(item, keys)
    elif keys and isinstance(record, dict) and (key := _key(record, keys[0])) is not None:
        for item in one_item_each(record[key], keys[1:]):
            yield {**record, key: item}
    else:
        yield record
