"""A source's time. It is stored as ISO 8601 text in UTC, which sorts alike on both databases."""

from datetime import UTC, date, datetime

from ngramstore.errors import ArgumentError

Moment = datetime | date | str | float

_EARLIEST_UNIX_SECONDS = 1e8  # 1973; a smaller number is more likely a year or an id
_EARLIEST_UNIX_MILLISECONDS = 1e11


def stored_time(moment: Moment) -> str:
    """The stored form of an ISO 8601 date or time (UTC unless it says otherwise) or of a Unix time."""
    try:
        parsed = _parse(moment)
        aware = parsed.astimezone(UTC) if parsed.tzinfo else parsed
    except (ValueError, TypeError, OverflowError, OSError):
        raise ArgumentError(
            f"{moment!r} is not a time; write it as 2026-01-31, 2026-01-31T09:30:00Z or Unix seconds"
        ) from None
    return aware.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def _parse(moment: Moment) -> datetime:
    text = str(moment).strip()
    if len(text) <= len("20260131") or not text.replace(".", "", 1).isdigit():
        return datetime.fromisoformat(text.removesuffix(" UTC").replace("/", "-"))
    number = float(text)
    if number < _EARLIEST_UNIX_SECONDS:
        raise ValueError(text)
    return datetime.fromtimestamp(number / 1000 if number >= _EARLIEST_UNIX_MILLISECONDS else number, UTC)
