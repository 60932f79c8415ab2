"""Joins tokens back into prose: spacing by script, and quotes and brackets that balance."""

from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from ngramstore.core.arrays import Array, run_starts
from ngramstore.core.vocabulary import PerWord, Vocabulary
from ngramstore.text.balancing import MARKS, Balance
from ngramstore.text.token_kinds import CURRENCY, DASH, DIGIT, HUGS_LEFT, HUGS_RIGHT, SPACED_DASHES, classify
from ngramstore.text.tokens import literal


class Joiner:
    def __init__(self, kind: str, vocabulary: Vocabulary) -> None:
        self._kind = kind
        self._bare = PerWord(vocabulary, lambda token: literal(token, kind), object)
        self._spaced = PerWord(vocabulary, lambda token: " " + literal(token, kind), object)
        self._kinds = PerWord(vocabulary, classify, np.int16)
        self._is_mark = PerWord(vocabulary, MARKS.__contains__, bool)
        self.least_chars = PerWord(
            vocabulary, lambda token: 0 if token in MARKS else len(literal(token, kind).strip()), np.int32
        )
        """A length that each token is sure to add to its sentence."""

    def join(self, ids: Array, sizes: Array, prompt: str, prompt_tokens: list[str]) -> list[str]:
        """Sentences from runs of ids, each after the prompt, which stays as it was typed."""
        starts = run_starts(sizes)
        if self._kind == "words":
            pieces, repairs = self._prose(ids, starts, sizes, prompt, prompt_tokens)
        else:
            pieces, repairs = self._bare(ids) if self._kind == "chars" else self._spaced(ids), {}
        listed = pieces.tolist()
        texts = [prompt + "".join(listed[start:end]) for start, end in pairwise([*starts.tolist(), len(ids)])]
        for sentence, (opening, ending) in repairs.items():
            texts[sentence] = opening + texts[sentence].lstrip() + ending
        return list(map(str.strip, texts))

    def _prose(
        self, ids: Array, starts: Array, sizes: Array, prompt: str, prompt_tokens: list[str]
    ) -> tuple[Array, dict[int, tuple[str, str]]]:
        """Each token with the space before it, if any; and, by sentence, the marks to put before and after it."""
        filled = sizes > 0
        firsts, lasts = starts[filled], (starts + sizes - 1)[filled]
        opening = Balance.after(prompt, prompt_tokens)
        kinds = self._kinds(ids)
        before, after = np.roll(kinds, 1), np.roll(kinds, -1)
        before[firsts] = classify(prompt_tokens[-1]) if prompt_tokens else 0
        after[lasts] = -1
        spaced_dashes = (before | np.maximum(after, 0)) & SPACED_DASHES != 0
        tight_dashes = (kinds & DASH != 0) & ~spaced_dashes
        hugs_left = (kinds & HUGS_LEFT != 0) | tight_dashes
        priced = (kinds & CURRENCY != 0) & (np.maximum(after, 0) & DIGIT != 0)
        hugs_right = (kinds & HUGS_RIGHT != 0) | tight_dashes | priced

        repairs = dict.fromkeys(range(len(sizes)), ("", opening.closing())) if opening.open else {}
        marks = self._is_mark(ids).nonzero()[0]
        owners = starts.searchsorted(marks, side="right") - 1
        columns = (owners, marks, self._bare(ids[marks]), before[marks], after[marks])
        openers, closers, spellings = [], [], []
        for sentence, group in groupby(zip(*(column.tolist() for column in columns), strict=True), itemgetter(0)):
            balance = opening.copy()
            met = list(group)
            unpaired: set[str] = set()
            for _, _, mark, _, _ in met:
                unpaired ^= {mark}
            for _, index, mark, previous, following in met:
                opens, spelling = balance.meet(mark, previous, following, mark in unpaired)
                if opens:
                    openers.append(index)
                else:
                    closers.append(index)
                    spellings.append(spelling)
            repairs[sentence] = balance.supplied or "", balance.closing()
        hugs_right[openers] = True

        follows_hug = np.roll(hugs_right, 1)
        follows_hug[firsts] = opening.hugs_next
        tight = hugs_left | follows_hug
        pieces = self._spaced(ids)
        pieces[tight] = self._bare(ids[tight])
        pieces[closers] = spellings
        return pieces, repairs
