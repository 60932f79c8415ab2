"""Finds words whatever their letter case, by key ranges: LIKE has wildcards, and differs between databases."""

from collections.abc import Sequence
from itertools import product

from ngramstore.core.vocabulary import BOS
from ngramstore.db.counts import CountTable

_LETTERS_VARIED = 3
_MOST_SPELLINGS = 64


def fold(word: str) -> str:
    """Keyboards type one apostrophe, and books print another."""
    return word.casefold().replace("’", "'")


def words_starting(table: CountTable, stem: str) -> list[str]:
    """In code-point order."""
    variants = [
        {"'", "’"}
        if letter in "'’"
        else {letter, letter.lower(), letter.upper(), letter.upper().lower(), letter.title()}
        for letter in stem[:_LETTERS_VARIED]
    ]
    folded = fold(stem)
    found = table.words_starting(list(map("".join, product(*variants))))
    return sorted({word for word in found if fold(word).startswith(folded)})


def respelled(table: CountTable, tokens: Sequence[str]) -> tuple[str, ...] | None:
    """The commonest n-gram that differs from `tokens` in letter case at most."""
    found: list[tuple[int, tuple[str, ...]]] = [(0, ())]
    for n, token in enumerate(tokens, 1):
        spellings = [word for word in words_starting(table, token) if fold(word) == fold(token)]
        if n == 1 and token == BOS:
            found = [(0, (BOS,))]
            continue
        found = sorted(
            (-count, (*prefix, word))
            for _, prefix in found[:_MOST_SPELLINGS]
            for word, count, _ in (table.among(" ".join(prefix), n, spellings) if spellings else ())
        )
    return found[0][1] if found else None
