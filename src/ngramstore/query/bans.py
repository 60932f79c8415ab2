"""Words and patterns that must not be said."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import regex

from ngramstore.core.arrays import Array
from ngramstore.core.vocabulary import EOS
from ngramstore.errors import ArgumentError, option
from ngramstore.query.spelling import fold
from ngramstore.text.characters import clean
from ngramstore.text.patterns import Patterns, SlowPattern
from ngramstore.text.scripts import LETTER
from ngramstore.text.tokens import literal


@dataclass(eq=False)
class Bans:
    """Equal requests share one, so that it can key a cache."""

    words: regex.Pattern[str] | None
    patterns: Patterns
    tokenizer: str

    def judge(self, tokens: Sequence[str]) -> Array:
        """For each token, whether it is banned."""
        banned = np.zeros(len(tokens), bool)
        if self.tokenizer == "chars":  # its tokens are letters, so only whole texts can be judged
            return banned
        texts = [literal(token, self.tokenizer) for token in tokens]
        if self.words:
            lines = fold("\n".join(texts))
            ends = np.cumsum([len(line) + 1 for line in lines.split("\n")])
            banned[ends.searchsorted([match.start() for match in self.words.finditer(lines)], "right")] = True
        if self.patterns:
            banned |= np.array(self._match(texts, 0), bool)
        if EOS in tokens:
            banned[tokens.index(EOS)] = False
        return banned

    def occur_in(self, text: str, start: int = 0) -> bool:
        """Whether something banned ends after `start`. This also catches what spans tokens, such as phrases."""
        if self.words:
            folded_start = len(fold(text[:start]))
            if any(match.end() > folded_start for match in self.words.finditer(fold(text), overlapped=True)):
                return True
        return self._match([text], start)[0]

    def _match(self, texts: Sequence[str], start: int) -> list[bool]:
        try:
            return self.patterns.match(texts, partial(self._matches, start))
        except SlowPattern:
            _compiled.cache_clear()  # what was half built under this key is then never used
            raise

    def _matches(self, start: int, pattern: regex.Pattern[str], text: str, timeout: float) -> bool:
        for match in pattern.finditer(text, timeout=timeout):
            if match.end() > start and not match[0].isspace():
                return True
        return self.tokenizer == "chars" and any(pattern.search(word, timeout=timeout) for word in text[start:].split())


def bans(words: Sequence[str], patterns: Sequence[str], tokenizer: str) -> Bans | None:
    listed = [(values,) if isinstance(values, str) else tuple(values or ()) for values in (words, patterns)]
    if not all(isinstance(value, str) for values in listed for value in values):
        raise ArgumentError("every ban and ban pattern must be a str")
    return _compiled(listed[0], listed[1], tokenizer) if any(listed) else None


@lru_cache(maxsize=16)
def _compiled(words: tuple[str, ...], patterns: tuple[str, ...], tokenizer: str) -> Bans:
    folded = [" ".join(fold(clean(word)).split()) for word in words]
    if "" in folded or "" in patterns:
        raise ArgumentError(f"{option('--ban')} and {option('--ban-pattern')} must not be empty")
    # A match may not start or end in the middle of a word, in the scripts that show where words end.
    edge = rf"(?:(?<!{LETTER})|(?!{LETTER}))"
    any_word = regex.compile(rf"{edge}\L<words>{edge}", regex.V1, words=folded) if folded else None
    return Bans(any_word, Patterns("--ban-pattern", patterns), tokenizer)
