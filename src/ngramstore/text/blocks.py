"""Cuts a stream of text into blocks that can be tokenised alone.

The cuts depend on the text and never on how it was read, so a file that grows keeps its earlier blocks.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ngramstore.text.characters import normalise
from ngramstore.text.sentences import Block, layout, sentence_ends, split_sentences

BLOCK_CHARS = 1 << 17
MAX_SENTENCE_CHARS = 1_000_000
_LINE_BREAK = re.compile("\n")
_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n")


def stream_blocks(pieces: Iterable[str], split: str) -> Iterator[Block]:
    """The blocks of a text that arrives in pieces, with its line ends already translated."""
    pending = ""
    shape = None
    for piece in chain(pieces, [None]):
        pending += piece or ""
        while len(pending) > (0 if piece is None else MAX_SENTENCE_CHARS):
            window = pending[:MAX_SENTENCE_CHARS]
            shape = shape or layout(normalise(window), split)
            end = _cut(window, *shape, last=len(pending) <= MAX_SENTENCE_CHARS)
            yield Block(normalise(window[:end]), *shape)
            pending = pending[end:]


def _cut(window: str, wrapped: bool, punctuated: bool, last: bool) -> int:
    edge = _PARAGRAPH_BREAK if wrapped else _LINE_BREAK
    if found := edge.search(window, BLOCK_CHARS):
        return found.end()
    if last:
        return len(window)
    if ends := [found.end() for found in edge.finditer(window)]:
        return ends[-1]
    if punctuated and (ends := sentence_ends(window.replace("\n", " "))):
        return ends[-2:][0]  # the last may have been judged without seeing what follows it
    return max(window.rfind(" "), window.rfind("\n")) + 1 or len(window)


def text_blocks(texts: Iterable[str], split: str) -> Iterator[Block]:
    """The blocks of separate texts, such as records. No sentence runs from one text into the next."""
    held: list[str] = []
    size = 0
    for raw in texts:
        text = normalise(raw)
        if len(text) > BLOCK_CHARS:
            step = MAX_SENTENCE_CHARS
            yield from stream_blocks((text[start : start + step] for start in range(0, len(text), step)), split)
            continue
        if "\n" in text and layout(text, split)[0]:
            text = split_sentences(Block(text, wrapped=True, punctuated=False))
        held.append(text)
        size += len(text) + 1
        if size >= BLOCK_CHARS:
            yield Block("\n".join(held), False, split != "lines")
            held, size = [], 0
    if held:
        yield Block("\n".join(held), False, split != "lines")
