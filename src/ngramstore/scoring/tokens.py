"""Scores every token of a batch of sentences at once."""

import math
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array, run_sums
from ngramstore.query.probability import log_probabilities
from ngramstore.query.trie import ROOT
from ngramstore.query.view import View

_CHARS_PER_TOKEN = 4


class Scored(NamedTuple):
    """The first two have an entry for each token that was scored."""

    log10: Array
    unknown: Array
    sizes: Array
    rows: list[Array]

    def per_sentence(self, values: Array) -> Array:
        return run_sums(values, self.sizes)

    def matched_lengths(self) -> Array:
        """For each token, the length of the longest n-gram that the model has and that ends in it."""
        lengths: Array = np.count_nonzero(self.rows, axis=0)
        return lengths


def batch_chars(view: View) -> int:
    """How much text to score at a time. Fetched prefixes take far more room than a token's own arrays."""
    return min(view.memory // 600, 1 << 20)


def score_lines(view: View, text: str, smoothing: str, bos: bool = True, eos: bool = True) -> Scored:
    """Score each line of normalised text as a sentence, blank ones too."""
    trie = view.trie(len(text) // _CHARS_PER_TOKEN)
    words = view.tokenizer.ids(text, trie.vocabulary)
    opens, closes = words == trie.bos, words == trie.eos
    states = np.zeros((view.model.settings.order, len(words)), np.int32)
    states[0] = ROOT
    rows = [trie.find(states[0], words, 1)]
    carries = ~closes if bos else ~(closes | opens)
    for n in range(1, len(states)):
        states[n, 1:] = trie.extend(states[n - 1] * carries, words, n, rows[-1] * carries)[:-1]
        states[n, 1:] *= carries[:-1]
        trie.load(states[n], n + 1)
        rows.append(trie.find(states[n], words, n + 1))

    scored = (~opens if eos else ~(opens | closes)).nonzero()[0]
    sizes = closes.nonzero()[0] - opens.nonzero()[0] - (not eos)
    rows = [found.take(scored) for found in rows]
    log10 = log_probabilities(trie, smoothing, states.take(scored, axis=1), rows) / math.log(10)
    if smoothing == "none" and not bos:
        # A fragment starts with a word, so its first token competes with words alone, and not with </s>.
        log10[opens[scored - 1] & ~closes[scored]] += math.log10(view.model.totals[0].total / view.model.tokens)
    return Scored(log10, rows[0] == 0, sizes, rows)
