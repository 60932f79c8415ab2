"""Everything that ngramstore raises. Each message names the cause and the fix.

A message names an option through `option`, so that each front end can spell it in its own way:

    ArgumentError(f"{option('--min-words', 9)} is above {option('--max-words')}; pass {option('--replace', True)}")

    str(error)              min_words=9 is above max_words; pass replace=True
    error.message.flags     --min-words 9 is above --max-words; pass --replace
    error.message.for_http  "min_words": 9 is above max_words; pass "replace": true
    error.option            min_words

`option` gives a placeholder, which is ordinary text until it reaches an error, a notice of the `ngramstore` logger, or
the failures of an `IngestError` or `PerplexityError`. There it becomes part of a `Message`. Nothing else is respelled,
so users' text, and advice that is a whole command, stay as they are. To quote one error in another, write
`f"{place}: {marked(error)}"`, since `str(error)` has already been spelled. `one_of` and `at_least` take a bare flag.
"""

import json
import logging
import os
import re
import shlex
from dataclasses import replace
from typing import Any, NamedTuple, Self

from ngramstore.results import IngestReport, Perplexity

_AS_OPTION = re.compile(r"(password\s*=\s*)(?:'(?:\\.|[^'\\])*'\S*|\S+)", re.IGNORECASE)
# A password may hold spaces. After a port and a slash, though, a later word's @ belongs to the message.
_IN_URL = re.compile(r"(:/+[^\s:/]*:)(?:(?!\d+/).*|\S*)(?=@)")


def hide_passwords(text: str) -> str:
    """Mask the password of any URL in `text`, which may be one typed in the wrong place."""
    return _IN_URL.sub(r"\1***", _AS_OPTION.sub(r"\1***", text))


# The flags whose keyword is not simply the flag in snake case.
_KEYWORDS = {
    "--as": "name",
    "--ban-pattern": "ban_patterns",
    "--db": "target",
    "--mix": "weights",
    "--model": "name",
    "--tag": "tags",
    "--tag-field": "tag_fields",
}
_NAME_IN_URL = "the NAME in the URL"
# Random, so that no user's text can pass for a placeholder.
_MARK = f"x{os.urandom(8).hex()}x"


class _Mention(NamedTuple):
    keyword: str
    in_api: str
    in_shell: str
    in_json: str

    @property
    def placeholder(self) -> str:
        return _MARK + json.dumps(self).encode().hex() + _MARK


def keyword_for(flag: str) -> str:
    return _KEYWORDS.get(flag) or flag.lstrip("-").replace("-", "_")


def option(flag: str, value: object = None) -> str:
    """Stands for an option in a message, with its value if one is given.

    True is a switch that is on, `...` is any value, and a list or a dict repeats the flag.
    """
    keyword = keyword_for(flag)
    in_api = keyword if value is None else f"{keyword}={'...' if value is ... else repr(value)}"
    if value is None or value is ... or value is True:
        in_shell = flag
    else:
        value = [f"{key}={each}" for key, each in value.items()] if isinstance(value, dict) else value
        values = value if isinstance(value, list | tuple) else [value]
        in_shell = " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)
    in_json = in_api if value in (None, ...) else f'"{keyword}": {json.dumps(value, ensure_ascii=False, default=str)}'
    spellings = in_api, in_shell, _NAME_IN_URL if flag == "--model" else in_json
    return _Mention(keyword, *map(hide_passwords, spellings)).placeholder


class Message(str):
    """Text that spells options as the API does, and remembers where they are."""

    _parts: tuple[str | _Mention, ...]

    def __new__(cls, text: str) -> Self:
        pieces = hide_passwords(marked(text)).split(_MARK)
        parts = [_Mention(*json.loads(bytes.fromhex(piece))) if at % 2 else piece for at, piece in enumerate(pieces)]
        message = super().__new__(cls, "".join(part if isinstance(part, str) else part.in_api for part in parts))
        message._parts = tuple(parts)
        return message

    @property
    def flags(self) -> str:
        """The text for the command line."""
        return "".join(part if isinstance(part, str) else part.in_shell for part in self._parts)

    @property
    def for_http(self) -> tuple[str, str | None]:
        """The text for a client of the server, and the first key of a request's body that it names."""
        mentions = [part for part in self._parts if not isinstance(part, str) and part.in_json != _NAME_IN_URL]
        text = "".join(part if isinstance(part, str) else part.in_json for part in self._parts)
        return text, mentions[0].keyword if mentions else None

    @property
    def options(self) -> tuple[str, ...]:
        """The keywords of the options that it names, in order."""
        return tuple(part.keyword for part in self._parts if not isinstance(part, str))


def marked(quoted: object) -> str:
    """The text of any error or message, with its options as placeholders again."""
    if isinstance(quoted, NgramstoreError):
        quoted = quoted.message
    if isinstance(quoted, Message):
        return "".join(part if isinstance(part, str) else part.placeholder for part in quoted._parts)
    return str(quoted)


def _spell_notice(record: logging.LogRecord) -> bool:
    if _MARK in (text := record.getMessage()):
        record.msg, record.args = Message(text), ()
    return True


logging.getLogger("ngramstore").addFilter(_spell_notice)


class NgramstoreError(Exception):
    """The root of every error."""

    def __init__(self, message: str) -> None:
        self.message = Message(message)
        super().__init__(str(self.message))

    @property
    def option(self) -> str | None:
        """The keyword of the first option that the message names, if it names any."""
        return next(iter(self.message.options), None)

    def __reduce__(self) -> tuple[Any, ...]:
        # The default would call a subclass's constructor with the message, whatever it takes.
        return _restored, (type(self), self.args), vars(self)


def _restored(kind: type[NgramstoreError], args: tuple[Any, ...]) -> NgramstoreError:
    return kind.__new__(kind, *args)


class ArgumentError(NgramstoreError, ValueError):
    """An argument is out of range, or contradicts another or the model's settings."""


class NotFoundError(NgramstoreError):
    """A database, model or source does not exist."""


class ConflictError(NgramstoreError):
    """The request would overwrite something that it was not told to overwrite."""


class CountsOnlyError(NgramstoreError):
    """The request needs the text of a model that was copied or exported without it."""

    def __init__(self, model: str, action: str, kind: str = "a counts-only copy") -> None:
        super().__init__(f"model {model!r} is {kind}, and {action} needs its text; use the model it came from")


class InputError(NgramstoreError):
    """A file or text cannot be read."""


class IngestError(InputError):
    """Some files failed. The others are in, and `report` says which."""

    def __init__(self, report: IngestReport) -> None:
        super().__init__("\n".join(map(marked, report.failures)))
        self.report = replace(report, failures=tuple(map(Message, report.failures)))


class PerplexityError(InputError):
    """Some files failed. `result` is that of the others."""

    def __init__(self, failures: list[str], result: Perplexity) -> None:
        super().__init__("\n".join(map(marked, failures)))
        self.failures = tuple(map(Message, failures))
        self.result = result


class OutputError(NgramstoreError):
    """A file cannot be written."""


class GenerationError(NgramstoreError):
    """No sentence meets the request."""


class DatabaseError(NgramstoreError):
    """The database cannot be reached, read or written."""


class SchemaError(DatabaseError):
    """The database was written by an older or a newer release."""


def damaged_counts(model: str) -> DatabaseError:
    return DatabaseError(f"the counts of model {model!r} do not add up; run: ngramstore rebuild -m {model}")


def one_of(flag: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ArgumentError(f"{option(flag)} must be one of {', '.join(choices)}, not {value!r}")


def at_least(flag: str, value: int | None, lowest: int) -> None:
    if value is not None and not (hasattr(value, "__index__") and value >= lowest):
        raise ArgumentError(f"{option(flag)} must be a whole number, {lowest} or more, not {value!r}")
