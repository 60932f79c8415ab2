"""Smoothed probabilities of chosen words after one context."""

from collections.abc import Sequence

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.query.probability import log_probabilities, rows_after
from ngramstore.query.view import View

_MANY_WORDS = 200


class Outlook:
    """One model's smoothed probabilities after one context."""

    def __init__(self, view: View, context: Sequence[str], smoothing: str) -> None:
        self.view = view
        self.smoothing = smoothing
        self.trie = trie = view.trie()
        self._state = trie.start(context, view.model.settings.order - 1)
        self.length = int(trie.longest(self._state)[0])
        self.total = int(trie.total[self._state[self.length, 0]])

    def of(self, words: Array) -> tuple[Array, Array]:
        """Each word's log probability, and its count after the longest prefix."""
        states = self._state[: self.length + 1].repeat(len(words), axis=1)
        if self.length and len(words) > _MANY_WORDS:
            # Most of them never followed even the shortest prefix that counts, and need no further search.
            followed = np.isin(words, self.seen(), kind="table").nonzero()[0]
            rows = [self.trie.find(states[0], words, 1), *np.zeros((self.length, len(words)), np.intp)]
            for found, some in zip(rows, rows_after(self.trie, states[:, followed], words[followed]), strict=True):
                found[followed] = some
        else:
            rows = rows_after(self.trie, states, words)
        scores = log_probabilities(self.trie, self.smoothing, states, rows)
        # In a mixture, another model's word gets none of this model's share for the unknown one.
        scores[(rows[0] == 0) & (words != self.trie.unknown)] = -np.inf
        return scores, self.trie.count[rows[-1]]

    def seen(self) -> Array:
        """The words whose probability depends on the context. All others keep their background's order."""
        length = self.length if self.smoothing == "softmax" else min(self.length, 1)
        if not length:
            if self.smoothing == "kneser-ney":
                return np.zeros(0, np.int32)
            self.trie.load_vocabulary()
        self.trie.load(self._state[length], length + 1)
        words: Array = self.trie.word[self.trie.rows_of(self._state[length])[0]]
        return words


def mixed(outlooks: Sequence[tuple[Outlook, float]], ids: Sequence[Array]) -> tuple[Array, Array]:
    """Log probabilities and counts under a mixture, given each model's ids for the same words."""
    longest = max(outlook.length for outlook, _ in outlooks)
    scores, counts = np.full(len(ids[0]), -np.inf), np.zeros(len(ids[0]), np.int64)
    for (outlook, weight), words in zip(outlooks, ids, strict=True):
        own_scores, own_counts = outlook.of(words)
        scores = np.logaddexp(scores, own_scores + np.log(weight)) if len(outlooks) > 1 else own_scores
        counts += own_counts * (outlook.length == longest)
    return scores, counts
