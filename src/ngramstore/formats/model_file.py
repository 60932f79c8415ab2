"""Tells by its content which program's model a file holds."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal

Kind = Literal["arpa", "markovify", "counts"]
_ARPA = re.compile(r"^[ \t]*\\data\\[ \t]*$", re.MULTILINE)
# A file of counts may open with a bracket too, as a word.
_JSON = re.compile(r'(?![^\t\n]*\S\t\d+\n)\s*(?:\{\s*["}]|\[\s*[\[\]{]|"\{\\"|"\[\[)')


def kind_of_model(pieces: Iterator[str]) -> tuple[Kind, Iterator[str]]:
    """The kind, and all the pieces again."""
    head = "".join(islice(pieces, 2))
    kind: Kind = "markovify" if _JSON.match(head) else "arpa" if _ARPA.search(head) else "counts"
    return kind, chain([head], pieces)
