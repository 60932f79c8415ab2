"""Reads JSON Lines and JSON arrays, a record at a time."""

import json
import re
from collections.abc import Iterable, Iterator

from ngramstore.errors import InputError
from ngramstore.inputs.broken import UNDECODED, Broken, undecoded
from ngramstore.inputs.fields import MAX_RECORD_CHARS, Located

_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_LONGEST_CUT_VALUE = 16  # an error this near the buffer's end may only mean that more text is to come


def json_lines(lines: Iterable[str], broken: Broken) -> Iterator[Located]:
    """A line at a time, so that a broken one costs no other."""
    for number, line in enumerate(lines, 1):
        if UNDECODED in line:
            broken.met(undecoded(number))
        elif text := line.strip("\ufeff, \t\n"):
            try:
                record = json.loads(text)
            except (RecursionError, ValueError) as error:
                broken.met(_fault(number, error))
                continue
            for item in record if isinstance(record, list) else [record]:
                yield f"line {number}", item


def json_records(pieces: Iterable[str], broken: Broken | None = None) -> Iterator[Located]:
    """Each value at the top level, or each item of an array there."""
    decode = json.JSONDecoder().raw_decode
    stream = iter(pieces)
    broken = broken or Broken(skip=False)
    indent: int | None = 0
    """Of the record in hand, if it starts its line."""
    text, position, line = "", 0, 1
    in_array = ended = False
    while True:
        gap = _BETWEEN_RECORDS.match(text, position)
        start = gap.end() if gap else position
        line += text.count("\n", position, start)
        if (edge := text.rfind("\n", position, start)) >= 0:
            indent = start - edge - 1
        elif indent is not None:
            indent += start - position
        position = start
        if position < len(text):
            if text[position] == ("]" if in_array else "["):
                in_array = not in_array
                position, indent = position + 1, None
                continue
            try:
                record, end = decode(text, position)
                if ended or end < len(text) - _LONGEST_CUT_VALUE:
                    if not broken.skip or text.find(UNDECODED, position, end) < 0:
                        yield f"line {line}", record
                    else:
                        broken.met(undecoded(line))
                    line += text.count("\n", position, end)
                    position, indent = end, None
                    continue
            except (RecursionError, ValueError) as error:
                if ended or not _may_be_cut(error, len(text)):
                    fault = _fault(line, error, position)
                    if in_array and indent is None:  # nothing shows where the next record starts
                        raise InputError(fault) from None
                    following = re.compile(rf"\n(?=[ \t]{{0,{indent or 0}}}[^\s}},])").search(text, position)
                    if following or ended or not broken.skip:
                        broken.met(fault)
                        end = following.start() if following else len(text)
                        line += text.count("\n", position, end)
                        position, in_array = end, in_array and following is not None
                        continue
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


def _may_be_cut(error: Exception, length: int) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.pos >= length - _LONGEST_CUT_VALUE or "Unterminated" in error.msg
    )


def reason_of(error: json.JSONDecodeError) -> str:
    """The parser's message, without the words that lead up to its position."""
    return error.msg.removesuffix(" at").removesuffix(" starting")


def _fault(line: int, error: Exception, start: int = 0) -> str:
    reason = "it is nested too deeply, or holds too long a number"
    if isinstance(error, json.JSONDecodeError):
        at = line + error.doc.count("\n", start, error.pos)
        reason = reason_of(error) + f" on line {at}" * (at > line + 1)
    return f"line {line} starts a record that is not valid JSON ({reason}); mend or delete it"
