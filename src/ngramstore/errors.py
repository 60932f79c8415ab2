"""Everything that ngramstore raises. Each message names the cause and the fix."""

import re
from typing import Any

from ngramstore.results import IngestReport, Perplexity

_AS_OPTION = re.compile(r"(password\s*=\s*)(?:'(?:\\.|[^'\\])*'\S*|\S+)", re.IGNORECASE)
# A password may hold spaces. After a port and a slash, though, a later word's @ belongs to the message.
_IN_URL = re.compile(r"(:/+[^\s:/]*:)(?:(?!\d+/).*|\S*)(?=@)")


def hide_passwords(text: str) -> str:
    """Mask the password of any URL in `text`, which may be one typed in the wrong place."""
    return _IN_URL.sub(r"\1***", _AS_OPTION.sub(r"\1***", text))


class NgramstoreError(Exception):
    """The root of every error."""

    def __init__(self, message: str) -> None:
        super().__init__(hide_passwords(message))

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
    """The request needs the text of a model that was copied without it."""

    def __init__(self, model: str, action: str) -> None:
        super().__init__(
            f"model {model!r} is a counts-only copy, and {action} needs its text; use the model it came from"
        )


class InputError(NgramstoreError):
    """A file or text cannot be read."""


class IngestError(InputError):
    """Some files failed. The others are in, and `report` says which."""

    def __init__(self, report: IngestReport) -> None:
        super().__init__("\n".join(report.failures))
        self.report = report


class PerplexityError(InputError):
    """Some files failed. `result` is that of the others."""

    def __init__(self, failures: list[str], result: Perplexity) -> None:
        super().__init__("\n".join(failures))
        self.failures = tuple(failures)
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


def one_of(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ArgumentError(f"{option} must be one of {', '.join(choices)}, not {value!r}")


def at_least(option: str, value: int | None, lowest: int) -> None:
    if value is not None and not (hasattr(value, "__index__") and value >= lowest):
        raise ArgumentError(f"{option} must be a whole number, {lowest} or more, not {value!r}")
