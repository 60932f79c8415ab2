"""Decides whether a sentence is too close to one of the corpus."""

from ngramstore.corpus.corpus import Corpus
from ngramstore.corpus.overlap import Text, shares_run
from ngramstore.text.token_kinds import is_word

MOST_WORDS = 15
MOST_SHARE = 0.7


class Originality:
    def __init__(self, corpora: list[Corpus], tokenizer: str, max_overlap: float | None) -> None:
        self._texts = [(corpus, Text(corpus)) for corpus in corpora]
        self._is_letters = tokenizer == "chars"
        self._max_overlap = max_overlap

    def is_copy(self, tokens: list[str]) -> bool:
        """Punctuation is not compared: a copy with its quotes repaired is still a copy."""
        words = tokens if self._is_letters else [token for token in tokens if token.isalnum() or is_word(token)]
        too_long = self._longest_allowed(len(words)) + 1
        return not words or any(shares_run(text, corpus.ids(words), too_long) for corpus, text in self._texts)

    def _longest_allowed(self, words: int) -> int:
        if self._is_letters:
            return words
        if self._max_overlap is not None and self._max_overlap >= 1:
            return int(min(words, self._max_overlap))
        share = int(words * (self._max_overlap or MOST_SHARE) + 1e-9)
        return share if self._max_overlap else min(share, MOST_WORDS)
