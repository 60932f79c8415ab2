"""Which characters count as text. Both databases then hold the same rows, and terminals are safe."""

import re
import unicodedata

import regex

_LINE_ENDS = (("\r\n", "\n"), ("\r", "\n"), ("\x85", "\n"), ("\u2028", "\n"), ("\u2029", "\n\n"))
_INVISIBLE = [0xAD, 0x200E, 0x200F, 0x2060, 0xFEFF, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_CLEAN: dict[int, str | None] = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x200B], " "),
    **dict.fromkeys(range(0xD800, 0xE000), "\ufffd"),
    **dict.fromkeys(_INVISIBLE),
}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def composed(text: str) -> str:
    if unicodedata.is_normalized("NFC", text):
        return text
    # Putting a run of marks in order takes quadratic time, so absurd runs are broken by a grapheme joiner.
    return unicodedata.normalize("NFC", regex.sub(r"\p{M}{100}", "\\g<0>\u034f", text))


def normalise(text: str) -> str:
    """NFC, with one kind of line end and without a terminal's colour codes."""
    for line_end, replacement in _LINE_ENDS:
        if line_end[0] in text:
            text = text.replace(line_end, replacement)
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return composed(text)


def clean(text: str) -> str:
    """Control characters become spaces, invisible formatting goes, and lone surrogates become U+FFFD."""
    return composed(text if text.isprintable() else text.translate(_CLEAN))


def printable(text: str) -> str:
    """`text` with anything that could steer a terminal, or that no database can store, as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
