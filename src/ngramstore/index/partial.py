"""An index that fetches prefixes as they are asked for, so that a small job on a large model stays small."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from ngramstore.core.kernels import expect, kernel, zeros
from ngramstore.core.vocabulary import BOS, EOS
from ngramstore.db.connection import Row
from ngramstore.db.counts import CountTable
from ngramstore.db.models import ModelState
from ngramstore.errors import damaged_counts
from ngramstore.index.index import Index
from ngramstore.index.layout import (
    ADJUSTED,
    COUNT,
    FIRST,
    LENGTH_BITS,
    NEXT,
    NO_NODE,
    ROOT,
    SHAPE,
    SHORTER,
    WORD,
    Counts,
    find_row,
    size_of,
    tally,
)
from ngramstore.index.vocabulary import Vocabulary

Prefix = tuple[str, ...]
_BYTES_PER_ENTRY = 200
_WORTH_MERGING = 40


@kernel
def _tally_rows(index: Counts, node: int) -> None:
    for row in range(index.nodes[node, FIRST], index.nodes[node, FIRST] + size_of(index, node)):
        tally(index, node, index.rows[row, ADJUSTED], 1)


class PartialIndex(Index):
    """Its root has rows only for the words asked about, and its links only what `load_sentences` has set."""

    is_whole = False
    table: CountTable
    """Each call lends it the connection that it reads through."""

    def __init__(self, state: ModelState, memory: int) -> None:
        super().__init__(state, Vocabulary.of_sorted(b""), zeros((4096, 4), "int32"), zeros((1024, 6), "int32"), memory)
        self._ids: dict[str, int] = {}
        self._nodes: dict[Prefix, int] = {(): ROOT}
        self._asked: set[str] = set()
        self._letters: set[str] = set()
        self._has_vocabulary = False
        [self.eos] = self._numbered([EOS])

    @property
    def nbytes(self) -> int:
        return super().nbytes + _BYTES_PER_ENTRY * (len(self._ids) + len(self._nodes) + len(self._asked))

    def _numbered(self, words: Sequence[str]) -> list[int]:
        ids = self._ids
        if new := [word for word in words if word not in ids]:
            new = list(dict.fromkeys(new))
            ids.update(zip(new, self.words.add(new), strict=True))
        return list(map(ids.__getitem__, words))

    def _require(self, condition: object) -> None:
        if not condition:
            raise damaged_counts(self.state.name)

    def _require_possible(self, counts: Sequence[int], adjusted: Sequence[int]) -> None:
        numbers = [*counts, *adjusted]
        self._require(set(map(type, numbers)) == {int})
        self._require(min(numbers) > 0 and max(numbers) <= self.state.totals[0].total)

    def _write_rows(self, rows: Sequence[Row]) -> int:
        """From (..., word, count, adjusted count). Returns the first."""
        first = self.reserve_rows(len(rows))
        *_, words, counts, adjusted = zip(*rows, strict=True)
        self._require_possible(counts, adjusted)
        np.asarray(self.rows)[first : self.used_rows, :NEXT].T[:] = self._numbered(words), counts, adjusted
        self.edits += 1
        return first

    def _load_prefixes(self, prefixes: Iterable[Prefix], length: int) -> None:
        """Each becomes a node, or is noted as unseen."""
        wanted = {" ".join(prefix): prefix for prefix in prefixes if prefix not in self._nodes}
        found = {}
        if wanted and (rows := self.table.followers(list(wanted), length + 1)):
            first = self._write_rows(rows)
            expect(len(rows))
            for text, run in groupby(rows, itemgetter(0)):
                size = len(list(run))
                node = found[wanted[text]] = self.add_node(length, NO_NODE)
                self.nodes[node, FIRST], self.nodes[node, SHAPE] = first, size << LENGTH_BITS | length
                _tally_rows.run(self, node)
                first += size
        self._nodes.update(dict.fromkeys(wanted.values(), NO_NODE))
        self._nodes.update(found)

    def _add_unigrams(self, rows: Sequence[Row]) -> None:
        if len(rows) < _WORTH_MERGING:
            self._put(ROOT, rows)
            return
        held = np.asarray(self.rows)[self.span(ROOT)]
        earlier = zip(
            self.words.spell(held[:, WORD].tolist()), held[:, COUNT].tolist(), held[:, ADJUSTED].tolist(), strict=True
        )
        merged = sorted({row[0]: row for each in (earlier, rows) for row in each}.values())
        self.nodes[ROOT, FIRST], self.nodes[ROOT, SHAPE] = self._write_rows(merged), len(merged) << LENGTH_BITS
        self._room.pop(ROOT, None)

    def _put(self, node: int, rows: Sequence[Row]) -> None:
        for word, (_, count, adjusted) in zip(self._numbered([row[0] for row in rows]), rows, strict=True):
            self._require_possible([count], [adjusted])
            self.set_counts(node, self.row_for(node, word), count, adjusted)
            self.edits += 1

    def count(self, tokens: Sequence[str]) -> int:
        return self.table.count(" ".join(tokens[:-1]), len(tokens), tokens[-1])

    def load_words(self, words: Iterable[str]) -> None:
        if not self._has_vocabulary and (wanted := set(words) - self._asked):
            self._add_unigrams(self.table.followers_among("", 1, sorted(wanted)))
            self._asked |= wanted

    def load_vocabulary(self) -> None:
        if not self._has_vocabulary:
            self._add_unigrams(self.table.unigrams_starting([""]))
            self._require(size_of(self, ROOT) == self.unigrams)
            self._has_vocabulary = True

    def load_words_starting(self, letters: Sequence[str]) -> None:
        if not self._has_vocabulary and (wanted := set(letters) - self._letters):
            self._add_unigrams(self.table.unigrams_starting(sorted(wanted)))
            self._letters |= wanted

    def locate(self, contexts: Sequence[Sequence[str]], with_shorter: bool) -> list[int]:
        nodes = self._nodes
        prefixes = [tuple(context[max(0, len(context) - self.order + 1) :]) for context in contexts]
        for length in range(max(map(len, prefixes), default=0), 0, -1):
            if unsure := [prefix for prefix in prefixes if len(prefix) == length and not nodes.get(prefix)]:
                self._load_prefixes(unsure, length)
                prefixes = [
                    prefix[1:] if len(prefix) == length and not nodes[prefix] else prefix for prefix in prefixes
                ]
        if with_shorter:
            self._load_shorter(prefixes)
        if not all(prefixes):
            self.load_vocabulary()
        return list(map(nodes.__getitem__, prefixes))

    def _load_shorter(self, prefixes: Collection[Prefix]) -> None:
        nodes = self._nodes
        for length in range(self.order - 1, 0, -1):
            longer = {prefix[-length:] for prefix in prefixes if len(prefix) >= length}
            longer = {prefix for prefix in longer if not self.nodes[nodes[prefix], SHORTER]}
            self._load_prefixes([prefix[1:] for prefix in longer], length - 1)
            for prefix in longer:
                self._require(nodes[prefix[1:]])
                self.nodes[nodes[prefix], SHORTER] = nodes[prefix[1:]]

    def load_sentences(self, texts: Sequence[str], bos: bool) -> None:
        sentences = [(BOS,) * bos + tuple(self.tokenizer.tokens(text)) for text in texts]
        self.load_words({EOS, *(token for tokens in sentences for token in tokens)})
        nodes = self._nodes
        if bos and self.order > 1:
            self._load_prefixes([(BOS,)], 1)
            self.opening = nodes[BOS,]
            self._require(self.opening)
        for length in range(1, self.order):
            runs = {tokens[start : start + length] for tokens in sentences for start in range(len(tokens) - length + 1)}
            parents = {run: nodes[run[:-1]] for run in runs if nodes.get(run[:-1]) and run[-1] in self._ids}
            rows = {run: row for run, node in parents.items() if (row := find_row.run(self, node, self._ids[run[-1]]))}
            self._load_prefixes(rows, length)
            for run, row in rows.items():
                self._require(nodes[run])
                self.rows[row, NEXT] = nodes[run]

    def refresh(self, sentences: Iterable[list[str]]) -> None:
        """Read again those rows of what is loaded that these newly learned sentences have changed."""
        changed: dict[Prefix, set[str]] = defaultdict(set)
        for sentence in sentences:
            tokens = (BOS, *sentence, EOS)
            for end in range(1, len(tokens)):
                for start in range(max(0, end - self.order + 1), end + 1):
                    changed[tokens[start:end]].add(tokens[end])
        for prefix, words in changed.items():
            if node := self._nodes.get(prefix):
                self._put(node, self.table.followers_among(" ".join(prefix), len(prefix) + 1, sorted(words)))
            else:
                self._nodes.pop(prefix, None)
