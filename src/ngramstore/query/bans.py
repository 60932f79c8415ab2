"""Words and patterns that must not be said."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

from ngramstore.errors import ArgumentError
from ngramstore.query.spelling import fold
from ngramstore.text.characters import clean
from ngramstore.text.scripts import LETTER
from ngramstore.text.tokens import literal
from ngramstore.vocabulary import EOS


@dataclass(frozen=True)
class Bans:
    """Called with a token, says whether it is banned. Equal bans compare equal, so that they can key a cache."""

    words: regex.Pattern[str] | None
    patterns: tuple[regex.Pattern[str], ...]
    tokenizer: str

    def __call__(self, token: str) -> bool:
        # A chars model's tokens are letters, so there only whole texts can be judged.
        return token != EOS and self.tokenizer != "chars" and self.occur_in(literal(token, self.tokenizer))

    def occur_in(self, text: str, start: int = 0) -> bool:
        """Whether something banned ends after `start`. This also catches what spans tokens, such as phrases."""
        if self.words:
            folded_start = len(fold(text[:start]))
            if any(match.end() > folded_start for match in self.words.finditer(fold(text), overlapped=True)):
                return True
        for pattern in self.patterns:
            if any(match.end() > start and not match[0].isspace() for match in pattern.finditer(text)):
                return True
            if self.tokenizer == "chars" and any(map(pattern.search, text[start:].split())):
                return True
        return False


def bans(words: Sequence[str], patterns: Sequence[str], tokenizer: str) -> Bans | None:
    listed = [(values,) if isinstance(values, str) else tuple(values) for values in (words, patterns)]
    return _compiled(listed[0], listed[1], tokenizer) if any(listed) else None


@lru_cache(maxsize=16)
def _compiled(words: tuple[str, ...], patterns: tuple[str, ...], tokenizer: str) -> Bans:
    folded = [" ".join(fold(clean(word)).split()) for word in words]
    if "" in folded or "" in patterns:
        raise ArgumentError("--ban and --ban-pattern must not be empty")
    # A match may not start or end in the middle of a word, in the scripts that show where words end.
    edge = rf"(?:(?<!{LETTER})|(?!{LETTER}))"
    any_word = regex.compile(rf"{edge}\L<words>{edge}", regex.V1, words=folded) if folded else None
    try:
        return Bans(any_word, tuple(map(regex.compile, patterns)), tokenizer)
    except regex.error as error:
        raise ArgumentError(f"--ban-pattern is not a valid regular expression: {error}") from None
