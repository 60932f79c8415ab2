"""Knows, by how they open, the files that would be learned as junk."""

import re

from ngramstore.errors import InputError, option

_ARPA = re.compile(r"\A(?:.*\n){0,20}?\\data\\\s+ngram +1 *= *\d")
_MARKOVIFY = re.compile(
    r'\s*(?:\{\s*"state_size"\s*:\s*\d+\s*,\s*"chain"'
    r'|(?:\{\s*"chain"\s*:\s*")?(?:\[\s*){3}\\?"___BEGIN__)'
)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:\s*(?:["\[{\-\d]|true|false|null)')
_AS_TEXT = f"or give {option('--format', 'text')} to read it as prose"


def refuse_what_is_not_prose(opening: str, kind: str) -> None:
    """`kind` is what the file's name says."""
    if _MARKOVIFY.match(opening):
        raise InputError(f"is a markovify model; load it with `ngramstore import FILE`, {_AS_TEXT}")
    if kind != "text":
        return
    if _ARPA.match(opening):
        raise InputError(f"is an ARPA model; load it with `ngramstore import FILE -o lm.snapshot`, {_AS_TEXT}")
    if found := _JSON.match(opening):
        right = option("--format", "json" if found[1] else "jsonl")
        raise InputError(f"holds JSON; give {right} to read its records, {_AS_TEXT}")
