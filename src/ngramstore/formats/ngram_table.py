"""Another program's n-grams as arrays, and the checks that make them the rows of a model."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.counting import in_text_order
from ngramstore.core.rows import NumberedRows
from ngramstore.core.smoothing import Totals, tally
from ngramstore.core.sorting import sort_by_tokens
from ngramstore.core.vocabulary import BOS, EOS, Vocabulary
from ngramstore.errors import InputError
from ngramstore.index.layout import MOST_TOKENS

BOS_ID, EOS_ID = 0, 1


class NgramTable(NamedTuple):
    """N-grams of one length, in any order. One that is listed twice has the sum."""

    tokens: Array
    """A line of ids for each place in the n-gram."""
    counts: Array
    places: Array
    """Where in its file each one is."""

    @classmethod
    def empty(cls, n: int) -> Self:
        return cls(np.zeros((n, 0), np.int32), np.zeros(0, np.int64), np.zeros(0, np.int64))

    def only(self, chosen: Array) -> "NgramTable":
        return NgramTable(self.tokens[:, chosen], self.counts[chosen], self.places[chosen])

    def summed(self) -> "NgramTable":
        """Each n-gram once, in order of ids."""
        firsts, groups = grouped(self.tokens)
        counts = np.bincount(groups, self.counts, len(firsts)).astype(np.int64)
        return self.only(firsts)._replace(counts=counts)


class ForeignCounts(NamedTuple):
    words: list[str]
    """By id, as the file spells them. The first two stand for the start and the end of a sentence."""
    tables: list[NgramTable]
    """By length, from unigrams up."""
    unit: str
    """What the tables' places number, such as "line"."""


def grouped(tokens: Array) -> tuple[Array, Array]:
    """One occurrence of each distinct n-gram, in order of ids, and for every n-gram the number of its group."""
    bits = int(tokens.max(initial=1)).bit_length()
    order, shared = sort_by_tokens(lambda k, at: tokens[k].take(at), np.arange(tokens.shape[1]), len(tokens), bits)
    is_first = shared < len(tokens)
    groups = np.empty(len(order), np.int64)
    groups[order] = is_first.cumsum() - 1
    return order[is_first], groups


class CompleteCounts:
    """Counts that add up as those of a text do, which is what smoothing and later learning rely on."""

    def __init__(self, foreign: ForeignCounts, tokens: list[str], order: int) -> None:
        """`tokens` has the model's spelling of each of the file's words. Raises InputError if a count is missing."""
        vocabulary = Vocabulary((BOS, EOS))
        ids = vocabulary.ids(tokens)
        self._spellings, ranks = in_text_order(vocabulary.words)
        self._bos, self._eos = ranks[:2].tolist()
        self._unit = foreign.unit
        renumbered = ranks.take(ids)
        tables = [table._replace(tokens=renumbered.take(table.tokens)).summed() for table in foreign.tables[:order]]
        tables += map(NgramTable.empty, range(len(tables) + 1, order + 1))
        for table in tables:
            self._check_alone(table)
        tables[0] = self._with_openings(tables[0])
        continuations = [self._check_pair(*tables[n : n + 2]) for n in range(order - 1)]
        continuations.append(np.zeros(len(tables[-1].counts), np.int64))
        words = tables[0].tokens[0] != self._bos
        tables[0], continuations[0] = tables[0].only(words), continuations[0][words]
        self._rows = [
            NumberedRows(table.tokens, table.counts, before, self._spellings)
            for table, before in zip(tables, continuations, strict=True)
        ]

    def batches(self) -> Iterator[NumberedRows]:
        return (batch for rows in self._rows for batch in rows.batches())

    def totals(self) -> list[Totals]:
        marked = ((rows.tokens[0] == self._bos) | (rows.tokens[-1] == self._eos) for rows in self._rows)
        return [
            Totals(*tally(rows.counts, rows.continuations, marks).tolist())
            for rows, marks in zip(self._rows, marked, strict=True)
        ]

    def _first(self, table: NgramTable, wrong: Array) -> tuple[int, str]:
        """The earliest of the wrong rows, and the words that point it out."""
        row = int(np.flatnonzero(wrong)[table.places[wrong].argmin()])
        return row, f"{self._unit} {table.places[row]}: {self._spelled(table.tokens[:, row])}"

    def _spelled(self, ids: Array) -> str:
        return repr(" ".join(self._spellings[ids]))

    def _check_alone(self, table: NgramTable) -> None:
        if table.counts.sum() > MOST_TOKENS:
            raise InputError(f"its {len(table.tokens)}-grams' counts add up to over {MOST_TOKENS:,}; import less")
        inside = (table.tokens[1:] == self._bos).any(axis=0) | (table.tokens[:-1] == self._eos).any(axis=0)
        if inside.any():
            raise InputError(
                f"{self._first(table, inside)[1]} runs across the edge of a sentence; count each sentence by itself"
            )

    def _with_openings(self, words: NgramTable) -> NgramTable:
        """SRILM counts <s> as a word, and we do not. Either way it is as common as </s>."""
        ends, opens = words.only(words.tokens[0] == self._eos), words.tokens[0] == self._bos
        if not len(ends.counts):
            raise _incomplete(f"no {self._unit} counts {EOS}, the end of a sentence")
        if len(words.counts) == 1 + opens.any():
            raise InputError("holds no words; check that it is the right file")
        if (wrong := opens & (words.counts != ends.counts[0])).any():
            raise _incomplete(f"{self._first(words, wrong)[1]} is not as common as {EOS}")
        if opens.any():
            return words
        starts = ends._replace(tokens=np.array([[self._bos]], np.int32))
        return NgramTable(*(np.concatenate(pair, axis=-1) for pair in zip(words, starts, strict=True))).summed()

    def _check_pair(self, shorter: NgramTable, longer: NgramTable) -> Array:
        """Each occurrence has one token after it, and one before. Returns the shorter ones' continuation counts."""
        size = len(shorter.counts)
        sides = (
            ("start", longer.tokens[:-1], shorter.tokens[-1] != self._eos),
            ("end", longer.tokens[1:], shorter.tokens[0] != self._bos),
        )
        for side, parts, has_neighbours in sides:
            firsts, groups = grouped(np.hstack([shorter.tokens, parts]))
            if len(firsts) > size:
                row, where = self._first(longer, ~np.isin(groups[size:], groups[:size]))
                raise _incomplete(f"{where} is counted, but {self._spelled(parts[:, row])} is not")
            sums = np.bincount(groups[size:], longer.counts, size).astype(np.int64)
            if (wrong := has_neighbours & (sums != shorter.counts)).any():
                row, where = self._first(shorter, wrong)
                raise _incomplete(
                    f"{where} has the count {shorter.counts[row]}, "
                    f"but the {len(longer.tokens)}-grams that {side} with it add up to {sums[row]}"
                )
        return np.bincount(groups[size:], minlength=size)


def _incomplete(problem: str) -> InputError:
    return InputError(f"{problem}; the file was cut short, pruned or edited, so write it again with all its counts")
