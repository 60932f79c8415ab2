"""One back-off model for a mixture, statically interpolated as SRILM's `ngram -mix-lm` does it.

It has every n-gram that a member has, with the mixture's probability, and back-offs that make each prefix sum to 1.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.kernels import Floats, Ints, expect, parallel_kernel, view
from ngramstore.core.smoothing import Totals
from ngramstore.index.index import Index
from ngramstore.index.layout import ROOT, Counts, advance
from ngramstore.index.rows import pages
from ngramstore.index.smoothing import kneser_ney
from ngramstore.index.trie import Trie
from ngramstore.index.vocabulary import NO_WORD

_STEPS_PER_ROW = 40
_LEAST_MASS = 1e-12


@parallel_kernel
def _follow(index: Counts, nodes: Ints, words: Ints, probabilities: Floats) -> None:
    """Write each word's probability after its node, and then replace the node with the one that it leads to."""
    for place in range(len(words)):
        probabilities[place] = kneser_ney(index, nodes[place], words[place])
        nodes[place] = advance(index, nodes[place], words[place])


def _union(members: Sequence[Index], order: int) -> Trie:
    words = sorted({word for index in members for word in index.words.after(0)})
    number = {word: place for place, word in enumerate(words, 1)}
    tables = [[np.zeros((0, n), np.int32)] for n in range(2, order + 1)]
    for index in members:
        ids = np.array([len(words) + 1, *map(number.__getitem__, index.words.after(0))], np.int32)
        for n in range(2, index.order + 1):
            for page in pages(index, n, 1 << 16):
                tables[n - 2].append(ids[page.tokens[(page.tokens[:, 1:] != NO_WORD).all(axis=1)]])
    return Trie(words, list(map(np.concatenate, tables)))


def interpolated(members: Sequence[Index], weights: Sequence[float]) -> Index:
    order = max(index.order for index in members)
    expect(_STEPS_PER_ROW * sum(index.state.ngrams for index in members))
    trie = _union(members, order)
    probabilities = [np.zeros(len(level.keys)) for level in trie.levels]
    for index, weight in zip(members, weights, strict=True):
        own_ids, nodes = np.pad(np.asarray(index.ids(trie.words)), 1), np.array([ROOT], np.int32)
        for n, level in enumerate(trie.levels):
            nodes, words, own = nodes[level.prefixes], own_ids[level.words], np.empty(len(level.keys))
            _follow.run(index, view(nodes), view(words), view(own))
            probabilities[n] += weight * own * ((words != NO_WORD) | (level.words == NO_WORD))
            if n == 0:
                nodes[trie.bos] = index.opening

    def left_over(n: int, taken: Array) -> Array:
        """For each prefix of n tokens, what its rows leave for the other words."""
        return np.maximum(1 - np.bincount(trie.levels[n].prefixes, taken, len(probabilities[n - 1])), _LEAST_MASS)

    backoffs = [
        left_over(n, probabilities[n]) / left_over(n, probabilities[n - 1][trie.levels[n].suffixes])
        for n in range(1, order)
    ]
    first = members[0].state
    name = first.name if len(members) == 1 else "mixture"
    state = replace(first, name=name, settings=replace(first.settings, order=order), totals=[Totals()] * order)
    return trie.index(state, probabilities, backoffs, None, members[0].memory)
