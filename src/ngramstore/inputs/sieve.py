"""Applies --clean and then --skip."""

from collections.abc import Iterable, Iterator

from ngramstore.inputs.cleaning import cleaned
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.streams import lines
from ngramstore.text.blocks import stream_blocks
from ngramstore.text.patterns import Patterns
from ngramstore.text.sentences import Block, split_sentences

_CLEANED_AT_ONCE = 1 << 22


class Sieve:
    def __init__(self, options: ReadOptions) -> None:
        self._clean = options.clean
        self._skip = Patterns("--skip", options.skip)

    def texts(self, texts: list[str]) -> list[str]:
        """What is left of separate texts, such as records."""
        return self._unskipped([cleaned(text, self._clean) for text in texts] if self._clean else texts)

    def blocks(self, pieces: Iterable[str], split: str) -> Iterator[Block]:
        """What is left of one text, a sentence at a time."""
        for block in stream_blocks(self._cleaned(pieces) if self._clean else pieces, split):
            if self._skip:
                sentences = list(filter(None, map(str.strip, split_sentences(block).split("\n"))))
                block = Block("\n".join(self._unskipped(sentences)), wrapped=False, punctuated=False)
            yield block

    def _unskipped(self, texts: list[str]) -> list[str]:
        if not self._skip:
            return texts
        return [text for text, matches in zip(texts, self._skip.match(texts), strict=True) if not matches]

    def _cleaned(self, pieces: Iterable[str]) -> Iterator[str]:
        """Markup spans lines, so a parser gets many at once, and up to a blank one where there is any."""
        held: list[str] = []
        size = 0
        for line in lines(pieces):
            held.append(line)
            size += len(line)
            if size > _CLEANED_AT_ONCE * (1 if line == "\n" else 2):
                yield cleaned("".join(held), self._clean) + "\n\n"
                held, size = [], 0
        yield cleaned("".join(held), self._clean)
