"""Records and lines that cannot be parsed or decoded."""

import codecs

from ngramstore.errors import InputError, marked, option

UNDECODED = "\udcff"
"""Stands for bytes that did not decode, until the line or record that holds them is left out."""
MARK_UNDECODED = "ngramstore.mark"
codecs.register_error(MARK_UNDECODED, lambda error: (UNDECODED, getattr(error, "end", 0)))


class Broken:
    """Those of one file. The first fails the file, unless they are to be skipped."""

    def __init__(self, skip: bool) -> None:
        self.skip = skip
        self.count = 0
        self.first = ""

    def met(self, fault: str) -> None:
        if not self.skip:
            raise InputError(f"{marked(fault)}, or pass {option('--skip-broken', True)}") from None
        self.count += 1
        self.first = self.first or fault


def undecoded(line: int, encoding: str = "text") -> str:
    return (
        f"line {line} is not valid {encoding}; "
        f"name the file's encoding with {option('--encoding')}, such as {option('--encoding', 'latin-1')}"
    )
