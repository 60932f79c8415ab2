"""A source's time. It is stored as ISO 8601 text in UTC, which sorts alike on both databases."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

from ngramstore.errors import ArgumentError, option

Moment = datetime | date | str | float

_EARLIEST_UNIX_SECONDS = 1e8  # 1973; a smaller number is more likely a year or an id
_EARLIEST_UNIX_MILLISECONDS = 1e11
_TWITTER = "%a %b %d %H:%M:%S %z %Y"
_LONGEST = 100
# The zones of e-mail's standard, in hours. Other abbreviations stand for several zones each.
_ZONES = {"UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def stored_time(moment: Moment, time_format: str | None = None) -> str:
    """The stored form of a Unix time, or of a date or time (UTC unless it says otherwise) with only one reading."""
    formatted = time_format is not None and not isinstance(moment, date)
    text = str(moment).strip()
    try:
        parsed = datetime.strptime(text, time_format or "") if formatted else _parse(text)
        aware = parsed.astimezone(UTC) if parsed.tzinfo else parsed
    except (ValueError, TypeError, ArithmeticError, OSError):
        if formatted:
            raise ArgumentError(f"{text[:_LONGEST]!r} does not fit {option('--time-format', time_format)}") from None
        raise ArgumentError(
            f"{text[:_LONGEST]!r} is not a time, or could be read two ways; "
            "write it as 2026-01-31, 2026-01-31T09:30:00Z or Unix seconds"
        ) from None
    return aware.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def check_time_format(time_format: str) -> None:
    sample = datetime(2026, 11, 23, tzinfo=UTC)
    with suppress(ValueError, TypeError, re.error):
        if datetime.strptime(sample.strftime(time_format), time_format).year == sample.year:
            return
    raise ArgumentError(f"{option('--time-format')} takes strptime's codes, with a year, such as '%d/%m/%Y %H:%M'")


def _parse(text: str) -> datetime:
    if len(text) <= len("20260131") or not text.replace(".", "", 1).isdigit():
        try:
            return datetime.fromisoformat(text.removesuffix(" UTC").replace("/", "-"))
        except ValueError:
            return _only_reading(text)
    number = float(text)
    if number < _EARLIEST_UNIX_SECONDS:
        raise ValueError(text)
    return datetime.fromtimestamp(number / 1000 if number >= _EARLIEST_UNIX_MILLISECONDS else number, UTC)


def _only_reading(text: str) -> datetime:
    if len(text) > _LONGEST or not re.search(r"(?<![\d:])(?<!:\d\d[+-])(?<! [+-])(?:1[6-9]|2\d)\d\d(?!\d)", text):
        raise ValueError(text)  # a year of two digits could be the day
    with suppress(ValueError):  # an archive holds many, and this is ten times as fast
        return datetime.strptime(text, _TWITTER)
    from dateutil.parser import parse

    # JavaScript's GMT+0100 is east of Greenwich, where dateutil would follow POSIX and go west.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|(?<=\d) \([^()]*\)$", " ", text)
    # With two defaults, a date that lacks its day or month has two readings too.
    one: datetime = parse(text, default=datetime(2000, 1, 1), tzinfos=_offset)
    other = parse(text, default=datetime(2004, 3, 3), tzinfos=_offset, dayfirst=not text[:4].isdigit())
    if one != other:
        raise ValueError(text)
    return one


def _offset(zone: str | None, seconds: int | None) -> int:
    if seconds is None and zone is not None and zone not in _ZONES:
        raise ValueError(zone)
    return _ZONES.get(zone or "", 0) * 3600 if seconds is None else seconds
