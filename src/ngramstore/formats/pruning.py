"""The model that `lmplz --prune` and `--limit_vocab_file` give: what an n-gram that goes had, its prefix hands on."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.kernels import Floats, Ints, expect, parallel_kernel, view
from ngramstore.errors import ArgumentError, option
from ngramstore.index.index import Index
from ngramstore.index.layout import COUNT, ROOT, Counts
from ngramstore.index.rows import pages
from ngramstore.index.smoothing import share
from ngramstore.index.trie import Trie
from ngramstore.index.vocabulary import NO_WORD

_STEPS_PER_ROW = 5


@parallel_kernel
def _write_shares(index: Counts, nodes: Ints, rows: Ints, shares: Floats) -> None:
    for place in range(len(rows)):
        shares[place] = share(index, nodes[place], rows[place])


def thresholds_for(order: int, given: Sequence[int]) -> list[int]:
    """One for each length. The last that is given stands for the longer ones."""
    are_counts = all(isinstance(each, int) and each >= 0 for each in given)
    if len(given) > order or not are_counts or any(first > second for first, second in pairwise(given)):
        raise ArgumentError(
            f"{option('--prune')} takes up to {order} counts, one for each length, that never fall, such as 0,1,1"
        )
    return [*given, *[given[-1] if given else 0] * (order - len(given))]


def pruned(index: Index, prune: Sequence[int], vocabulary: Collection[str] | None) -> Index:
    """Without the n-grams that are seen no more often than their length's threshold, or have a word not listed."""
    if len(index.probabilities):
        raise ArgumentError("this snapshot is already pruned, mixed or imported; prune the model that it came from")
    thresholds, rows, words = thresholds_for(index.order, prune), np.asarray(index.rows), index.words.after(0)
    expect(_STEPS_PER_ROW * len(rows))
    is_kept = np.append(True, rows[index.span(ROOT), COUNT] > min(thresholds[0], 1 << 30))
    if vocabulary is not None:
        is_kept[1:] &= [word in vocabulary for word in words]
    is_kept[index.eos] = True
    ids = (is_kept.cumsum() - 1).astype(np.int32)
    ids[NO_WORD] = is_kept.sum()  # here it stands for <s>

    def surviving(n: int) -> list[Array]:
        """The tokens, counts and shares of one length's n-grams."""
        parts = [(np.zeros((0, n), np.int32), np.zeros(0, np.int32), np.zeros(0))]
        for page in pages(index, n, 1 << 16):
            counts = rows[page.rows, COUNT]
            kept = is_kept[page.tokens].all(axis=1) & (counts > (min(thresholds[n - 1], 1 << 30) if n > 1 else 0))
            shares = np.empty(kept.sum())
            _write_shares.run(index, *(view(each[kept].astype(np.int32)) for each in page[:2]), view(shares))  # type: ignore[call-arg]
            parts.append((ids[page.tokens[kept]], counts[kept], shares))
        return list(map(np.concatenate, zip(*parts, strict=True)))

    tables, counts, shares = map(list, zip(*map(surviving, range(1, index.order + 1)), strict=True))
    trie = Trie([word for word, kept in zip(words, is_kept[1:], strict=True) if kept], tables[1:])
    counts[0], shares[0] = np.pad(counts[0], 1), np.pad(shares[0], 1)
    # The level below the unigrams is uniform over the words that stay, and the unknown word.
    probabilities, backoffs = [np.full(1, 1 / (len(trie.words) + 1))], []
    for n, level in enumerate(trie.levels):
        counts[n], own = counts[n][level.origins], shares[n][level.origins]
        backoffs.append(1 - np.bincount(level.prefixes, own, len(probabilities[-1])))
        probabilities.append(own + backoffs[-1][level.prefixes] * probabilities[-1][level.suffixes])
    return trie.index(index.state, probabilities[1:], backoffs[1:], counts, index.memory)
