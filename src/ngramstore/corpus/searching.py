"""Finds a pattern's occurrences, in a corpus's arrays or in one pass over the stored text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from ngramstore.core.stored_tokens import unpack_bytes
from ngramstore.core.threads import map_ahead
from ngramstore.corpus.corpus import BOUNDARY, START, TEXT_ID, Corpus
from ngramstore.db.stored_text import StoredChunk

_GROUP_BYTES = 1 << 18
_BYTES_PER_PICKED = 1000


class Query(NamedTuple):
    tokens: Sequence[str | None]
    """None stands for any one token."""
    ignore_case: bool = False
    lines: int = 0
    """How many occurrences to give with their context."""
    context: int = 0
    """In tokens, on each side."""
    by_spelling: bool = False


class Line(NamedTuple):
    text_id: int
    left: list[str]
    match: list[str]
    right: list[str]


@dataclass
class Occurrences:
    by_text: Counter[int] = field(default_factory=Counter)
    lines: list[Line] = field(default_factory=list)
    """The first ones, in the order in which the text was stored."""
    by_spelling: Counter[tuple[str, ...]] = field(default_factory=Counter)


class Searcher(Protocol):
    def find(self, query: Query) -> Occurrences: ...

    def runs(self, length: int) -> int:
        """How many runs of that many tokens the sentences have."""


class ArraySearcher:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self.runs = corpus.runs

    def find(self, query: Query) -> Occurrences:
        corpus, length, spell = self._corpus, len(query.tokens), self._corpus.vocabulary.spell
        starts = corpus.matches(
            [None if token is None else self._ids(token, query.ignore_case) for token in query.tokens]
        )
        texts = corpus.chunks[corpus.chunks[:, START].searchsorted(starts, "right") - 1, TEXT_ID]
        found = Occurrences(
            Counter(dict(zip(*(each.tolist() for each in np.unique(texts, return_counts=True)), strict=True)))
        )
        for start, text_id in zip(starts[: query.lines].tolist(), texts.tolist(), strict=False):
            left = corpus.tokens[max(0, start - query.context) : start]
            right = corpus.tokens[start + length : start + length + query.context]
            left = left[len(left) - np.append(left[::-1], BOUNDARY).argmin() :]
            right = right[: np.append(right, BOUNDARY).argmin()]
            found.lines.append(Line(text_id, spell(left), spell(corpus.tokens[start : start + length]), spell(right)))
        if query.by_spelling:
            columns = (spell(corpus.tokens[offset:].take(starts)) for offset in range(length))
            found.by_spelling.update(zip(*columns, strict=True))
        return found

    def _ids(self, token: str, ignore_case: bool) -> list[int]:
        if not ignore_case:
            return self._corpus.ids([token])
        folded, words = token.casefold(), self._corpus.vocabulary.words
        return [number for number, word in enumerate(map(str.casefold, words)) if word == folded and number] or [-1]


class ScanSearcher:
    def __init__(self, chunks: Callable[[], Iterable[StoredChunk]]) -> None:
        self._chunks = chunks

    def _texts(self) -> Iterator[tuple[int, bytes]]:
        def unpacked(group: list[StoredChunk]) -> list[tuple[int, bytes]]:
            return [(chunk.text_id, unpack_bytes(chunk.data)) for chunk in group]

        return (pair for group in map_ahead(unpacked, _groups(self._chunks()), 2, 6) for pair in group)

    def runs(self, length: int) -> int:
        return sum(
            max(0, line.count(b" ") + 2 - length) for _, text in self._texts() for line in text.split(b"\n")[:-1]
        )

    def find(self, query: Query) -> Occurrences:
        tokens = [token and (token.casefold() if query.ignore_case else token).encode() for token in query.tokens]
        literals = b" ".join(token or b"\n" for token in tokens).split(b"\n")
        needle, phrase = max(literals, key=len).strip(), b" %s " % literals[0]
        # The rest is only looked ahead at, since occurrences may overlap.
        first, *rest = (re.escape(token) if token else rb"[^ \n]+" for token in tokens)
        pattern = re.compile(b" " + first + b"(?=" + b"".join(b" " + each for each in rest) + b" )")
        is_plain = len(literals) == 1 and not query.by_spelling and tokens[0] not in tokens[1:]
        found = Occurrences()
        for text_id, text in self._texts():
            if query.ignore_case:
                compared = text.decode().casefold().encode()
            else:
                compared = text = _narrowed(text, needle)
            if needle not in compared:
                continue
            compared = b" " + compared.replace(b"\n", b" \n ")
            if is_plain and len(found.lines) >= query.lines and phrase + phrase[1:] not in compared:
                found.by_text[text_id] += compared.count(phrase)
                continue
            starts = [match.start() for match in pattern.finditer(compared)]
            found.by_text[text_id] += len(starts)
            shown = len(starts) if query.by_spelling else query.lines - len(found.lines)
            if starts and shown > 0:
                _note(found, query, text_id, text, _token_numbers(compared, islice(starts, shown)))
        found.by_text = +found.by_text
        return found


def _narrowed(text: bytes, needle: bytes) -> bytes:
    """Only the sentences that hold the needle, unless there are too many to be worth picking out."""
    sentences: list[bytes] = []
    end = 0
    while (place := text.find(needle, end)) >= 0:
        if len(sentences) > len(text) // _BYTES_PER_PICKED:
            return text
        end = text.find(b"\n", place) + 1 or len(text)
        sentences.append(text[text.rfind(b"\n", 0, place) + 1 : end])
    return b"".join(sentences)


def _groups(chunks: Iterable[StoredChunk]) -> Iterator[list[StoredChunk]]:
    group: list[StoredChunk] = []
    size = 0
    for chunk in chunks:
        group.append(chunk)
        size += len(chunk.data) + 100
        if size > _GROUP_BYTES:
            yield group
            group, size = [], 0
    yield group


def _token_numbers(text: bytes, offsets: Iterable[int]) -> Iterator[int]:
    number = counted = 0
    for offset in offsets:
        number, counted = number + text.count(b" ", counted, offset), offset
        yield number


def _note(found: Occurrences, query: Query, text_id: int, text: bytes, starts: Iterable[int]) -> None:
    tokens = text.decode().replace("\n", " \n ").split(" ")
    for start in starts:
        end = start + len(query.tokens)
        found.by_spelling[tuple(tokens[start:end])] += query.by_spelling
        if len(found.lines) < query.lines:
            left = " ".join(tokens[max(0, start - query.context) : start]).rpartition("\n")[2]
            right = " ".join(tokens[end : end + query.context]).partition("\n")[0]
            found.lines.append(Line(text_id, left.split(), tokens[start:end], right.split()))
