"""P(word | prefix) under each smoothing, for many states at once."""

from collections.abc import Sequence

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.query.trie import Trie


def rows_after(trie: Trie, states: Array, words: Array) -> list[Array]:
    """For each length of prefix, the row of each word after its state."""
    for n, nodes in enumerate(states[1:], 2):
        trie.load(nodes, n)
    return [trie.find(nodes, words, n) for n, nodes in enumerate(states, 1)]


def kneser_ney(trie: Trie, states: Array, rows: Sequence[Array]) -> Array:
    probabilities = np.full(states.shape[1], 1 / trie.model.outcomes)
    for nodes, found in zip(states, rows, strict=True):
        probabilities *= trie.backoff.take(nodes)
        probabilities += trie.share.take(found)
    return probabilities


def log_probabilities(trie: Trie, smoothing: str, states: Array, rows: Sequence[Array]) -> Array:
    """Natural logs: under softmax, the probabilities themselves are too small for a float."""
    if smoothing == "kneser-ney":
        return np.log(kneser_ney(trie, states, rows))
    longest = trie.longest(states), np.arange(states.shape[1])
    nodes, counts = states[longest], trie.count[np.array(rows)[longest]]
    if smoothing == "none":
        with np.errstate(divide="ignore"):
            observed: Array = np.log(counts / trie.total[nodes])
        return observed
    if not longest[0].all():
        trie.load_vocabulary()  # every word was seen after the empty prefix
    distinct, places = np.unique(nodes, return_inverse=True)
    scores: Array = counts - _log_normalisers(trie, distinct)[places]
    return scores


def _log_normalisers(trie: Trie, nodes: Array) -> Array:
    """log of the sum of exp(count) over all outcomes. The unseen ones, at count 0, are one lump."""
    rows, sizes = trie.rows_of(nodes)
    counts, starts = trie.count[rows], sizes.cumsum() - sizes
    peaks = np.maximum.reduceat(counts, starts)
    seen = np.add.reduceat(np.exp(counts - peaks.repeat(sizes)), starts)
    normalisers: Array = peaks + np.log(seen + (trie.model.outcomes - sizes) * np.exp(-peaks))
    return normalisers
