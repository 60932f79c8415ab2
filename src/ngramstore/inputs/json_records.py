"""Reads JSON Lines and JSON arrays, a record at a time."""

import json
import re
from collections.abc import Iterable, Iterator

from ngramstore.errors import InputError
from ngramstore.inputs.fields import MAX_RECORD_CHARS, Located

_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_LONGEST_CUT_VALUE = 16  # an error this near the buffer's end may only mean that more text is to come


def json_records(pieces: Iterable[str]) -> Iterator[Located]:
    """Each value at the top level, or each item of an array there."""
    decode = json.JSONDecoder().raw_decode
    stream = iter(pieces)
    text, position, line = "", 0, 1
    in_array = ended = False
    while True:
        gap = _BETWEEN_RECORDS.match(text, position)
        start = gap.end() if gap else position
        line += text.count("\n", position, start)
        position = start
        if position < len(text):
            if text[position] == ("]" if in_array else "["):
                in_array = not in_array
                position += 1
                continue
            try:
                record, end = decode(text, position)
                if ended or end < len(text) - _LONGEST_CUT_VALUE:
                    yield f"line {line}", record
                    line += text.count("\n", position, end)
                    position = end
                    continue
            except json.JSONDecodeError as error:
                if ended or (error.pos < len(text) - _LONGEST_CUT_VALUE and "Unterminated" not in error.msg):
                    at = line + text.count("\n", position, error.pos)
                    where = f" on line {at}" if at > line + 1 else ""
                    reason = error.msg.removesuffix(" at").removesuffix(" starting")
                    raise _broken(line, reason + where) from None
            except (RecursionError, ValueError):
                raise _broken(line, "it is nested too deeply, or holds too long a number") from None
        elif ended:
            if in_array:
                raise InputError(f"ends on line {line} with its array still open; was it cut short?")
            return
        held = [text[position:]]
        if (missing := len(held[0])) > MAX_RECORD_CHARS:
            raise InputError(f"line {line} starts a record of over {MAX_RECORD_CHARS:,} characters; split it")
        while missing >= 0 and not ended:  # doubling the buffer keeps a long record's parsing linear
            piece = next(stream, None)
            ended = piece is None
            held.append(piece or "")
            missing -= len(held[-1])
        text, position = "".join(held), 0


def _broken(line: int, reason: str) -> InputError:
    return InputError(f"line {line} starts a record that is not valid JSON ({reason}); mend or delete it")
