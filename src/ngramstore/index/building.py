"""Reads a whole model into an index, in a few large queries, while a second thread lays out what has come."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from ngramstore.core.full_count import FullCount
from ngramstore.core.kernels import Bytes, Ints, compilable, expect, parallel_kernel, view
from ngramstore.core.mapped import allocate, release
from ngramstore.core.memory import Budget
from ngramstore.core.smoothing import adjusted_counts
from ngramstore.core.spill import Extent, Spill
from ngramstore.core.string_table import SPACE, StringTable
from ngramstore.core.vocabulary import BOS, EOS
from ngramstore.db.counts import CountTable, JoinedRows
from ngramstore.db.models import ModelState
from ngramstore.errors import damaged_counts
from ngramstore.index.index import Index
from ngramstore.index.layout import (
    ADJUSTED,
    COUNT,
    FEW_ROWS,
    FIRST,
    LENGTH_BITS,
    NEXT,
    NO_NODE,
    NO_ROW,
    ROOT,
    SHAPE,
    SHORTER,
    SUM,
    WORD,
    Counts,
    find,
    first_slot,
    length_of,
    next_slot,
    size_of,
    tally,
)
from ngramstore.index.vocabulary import Vocabulary

STEPS_PER_ROW = 10
_BYTES_PER_ROW = 32
SLOTS_PER_ROW = 1.7
_TOKENS_PER_PAGE = 1 << 19
_PAGES_AHEAD = 3
_NODES_BETWEEN_RELEASES = 1 << 21
_DAMAGED = -1


def index_bytes(state: ModelState) -> int:
    return _BYTES_PER_ROW * state.ngrams


def needs_mapping(state: ModelState, memory: int) -> bool:
    return index_bytes(state) > memory * 3 // 4


@compilable
def _read_numbers(index: Counts, text: Bytes, row: int, column: int) -> None:
    value = 0
    for position in range(len(text)):
        if text[position] == SPACE:
            row, value = row + 1, 0
        else:
            value = 10 * value + (text[position] & 15) & 0x7FFFFFFF
            index.rows[row, column] = value


@parallel_kernel
def _fill_rows(index: Counts, first: int, words: Ints, counts: Bytes, adjusted: Bytes) -> None:
    for offset in range(len(words)):
        index.rows[first + offset, WORD] = words[offset]
    _read_numbers(index, counts, first, COUNT)
    _read_numbers(index, adjusted, first, ADJUSTED)


@compilable
def _take_rows(index: Counts, node: int, length: int, first: int, end: int, total: int) -> int:
    """Give a node the rows from `first` on whose counts add up to `total`, and return where they end."""
    row = first
    while total > 0 and row < end:
        total -= index.rows[row, COUNT]
        tally(index, node, index.rows[row, ADJUSTED], 1)
        row += 1
    index.nodes[node, FIRST], index.nodes[node, SHAPE] = first, (row - first) << LENGTH_BITS | length
    return _DAMAGED if total else row


@parallel_kernel
def _add_nodes(index: Counts, length: int, parents: int, row: int, end: int, node: int, before_bos: int) -> int:
    """Make the nodes of one length, from `node` on, and return where they end.

    The prefixes need not be read. In key order they are the shorter rows, from `parents` up to `row`, that do not end
    a sentence, and the counts after each add up to its own. <s> has no row, and comes after `before_bos` words.
    """
    for parent in range(parents, row + (length == 1)):
        if length == 1 and parent == parents + before_bos and row != _DAMAGED:
            index.nodes[index.opening, SHORTER] = ROOT
            row = _take_rows(index, index.opening, length, row, end, index.sentences)
        if row == _DAMAGED:
            return _DAMAGED
        if index.rows[parent, WORD] != index.eos and (length > 1 or parent < parents + index.unigrams):
            # Until now the row led to its suffix's node, which is this one's shorter prefix.
            index.nodes[node, SHORTER], index.rows[parent, NEXT] = index.rows[parent, NEXT], node
            row = _take_rows(index, node, length, row, end, index.rows[parent, COUNT])
            node += 1
    return node if row == end else _DAMAGED


@parallel_kernel
def fill_slots(index: Counts, first_node: int, end_node: int) -> None:
    for node in range(first_node, end_node):
        if size_of(index, node) > FEW_ROWS:
            for row in range(index.nodes[node, FIRST], index.nodes[node, FIRST] + size_of(index, node)):
                slot = first_slot(index, node, index.rows[row, WORD])
                while index.slots[slot] != NO_ROW:
                    slot = next_slot(index, node, slot)
                index.slots[slot] = row


@parallel_kernel
def _link_suffixes(index: Counts, first_node: int, end_node: int) -> bool:
    """Lead each row to the node of its n-gram less the first token. Returns whether the model has them all."""
    for node in range(first_node, end_node):
        for row in range(index.nodes[node, FIRST], index.nodes[node, FIRST] + size_of(index, node)):
            if not length_of(index, node):
                index.rows[row, NEXT] = NO_NODE if index.rows[row, WORD] == index.eos else ROOT
                continue
            suffix = find(index, index.nodes[node, SHORTER], index.rows[row, WORD])
            if suffix == NO_ROW:
                return False
            index.rows[row, NEXT] = index.rows[suffix, NEXT]
    return True


class _Builder:
    def __init__(self, state: ModelState, unigrams: JoinedRows, memory: int, spare: float) -> None:
        mapped = needs_mapping(state, memory)
        prefixes = sum(totals.ngrams for totals in state.totals[:-1])
        rows = allocate((int(state.ngrams * (1 + spare)) + 2, 4), "int32", mapped)
        nodes = allocate((int(prefixes * (1 + spare)) + 4, 6), "int32", mapped)
        words = Vocabulary.of_sorted(unigrams.words + b" ")
        self.index = index = Index(state, words, view(rows), view(nodes), memory)
        index.mapped = mapped
        index.slots = view(allocate((int(state.ngrams * SLOTS_PER_ROW) + index.order,), "int32", mapped))
        index.slotted_rows = state.ngrams + 1
        self._strings = StringTable()
        self._parents = self._rows = index.used_rows
        self.add_page(unigrams)
        index.nodes[ROOT, FIRST], index.nodes[ROOT, SHAPE] = self._rows, words.size << LENGTH_BITS
        index.eos = index.ids([EOS])[0]
        self.spellings = words.after(0)
        self._require(words.size == index.unigrams and _link_suffixes.run(index, ROOT, ROOT + 1))
        sums = np.asarray(index.rows)[index.span(ROOT)].sum(axis=0)
        self._require((sums[COUNT], sums[ADJUSTED]) == (state.totals[0].total, state.totals[0].adjusted))
        self._rows = index.used_rows

    def _require(self, condition: bool) -> None:
        if not condition:
            raise damaged_counts(self.index.state.name)

    def add_page(self, page: JoinedRows) -> None:
        index, words = self.index, self._strings.numbers(page.words)
        self._require(index.used_rows + len(words) <= index.slotted_rows and len(self._strings) == index.words.size)
        _fill_rows.run(index, index.reserve_rows(len(words)), view(words), page.counts, page.adjusted)  # type: ignore[arg-type]
        release(index.rows)

    def finish_length(self, length: int) -> None:
        """Once all rows whose prefix has this length are in."""
        index, first = self.index, self.index.used_nodes
        before_bos = 0
        if length == 1:
            index.opening, before_bos = first, sum(word < BOS for word in self.spellings)
        end = _add_nodes.run(
            index, length, self._parents, self._rows, index.used_rows, first + (length == 1), before_bos
        )
        self._require(end != _DAMAGED)
        self._require(np.asarray(index.nodes)[first:end, SUM].sum() == index.state.totals[length].adjusted)
        index.used_nodes, self._parents, self._rows = end, self._rows, index.used_rows
        release(index.rows, index.nodes)

        sizes = np.asarray(index.nodes)[first:end, SHAPE] >> LENGTH_BITS
        slots = int(sizes[sizes > FEW_ROWS].sum() * SLOTS_PER_ROW) + 1
        index.slot_starts[length + 1] = index.slot_starts[length] + slots
        with ThreadPoolExecutor(2) as threads:
            for start in range(first, end, _NODES_BETWEEN_RELEASES):
                cuts = np.linspace(start, min(start + _NODES_BETWEEN_RELEASES, end), 9).astype(int).tolist()
                filling = threads.submit(fill_slots.run, index, start, cuts[-1])
                self._require(all(threads.map(partial(_link_suffixes.run, index), cuts, cuts[1:])))
                filling.result()
                release(index.rows, index.nodes)
        release(index.slots)

    def page_bounds(self) -> Iterator[tuple[str | None, str | None]]:
        """Ranges of prefixes, cut between first words so that each has about as many tokens' n-grams."""
        index = self.index
        running = np.asarray(index.rows)[index.span(ROOT), COUNT].cumsum()
        cuts = np.unique(running.searchsorted(np.arange(_TOKENS_PER_PAGE, running[-1], _TOKENS_PER_PAGE)))
        return pairwise([None, *(self.spellings[cut] for cut in cuts.tolist()), None])


def build_index(state: ModelState, table: CountTable, memory: int, spare: float = 0.0) -> Index:
    """`spare` is the share of room to leave for what will be learned."""
    expect(STEPS_PER_ROW * state.ngrams)
    order = state.settings.order
    try:
        builder = _Builder(state, table.joined_rows(1, order == 1), memory, spare)
        bounds = list(builder.page_bounds())
        return _filled(builder, lambda n: (table.joined_rows(n, n == order, low, high) for low, high in bounds))
    except IndexError:  # the arrays have the sizes that the stored totals give
        raise damaged_counts(state.name) from None


def index_of_count(state: ModelState, count: FullCount, memory: int) -> Index:
    """The index of a text that has no rows in a database. It has the count's totals in place of the state's."""
    extents: defaultdict[int, list[Extent]] = defaultdict(list)
    with Spill(Budget(memory).spool) as spill:
        for rows in count.rows():
            adjusted = adjusted_counts(rows.counts, rows.continuations)
            table = np.column_stack([rows.tokens[-1], rows.counts, adjusted]).astype(np.int32)
            extents[len(rows.tokens)].append(spill.put(table))

        def page(parts: list[Extent]) -> JoinedRows:
            words, *numbers = np.concatenate(list(map(spill.ints, parts))).reshape(-1, 3).T
            columns = [rows.spellings.take(words).tolist(), *(map(str, column.tolist()) for column in numbers)]
            return JoinedRows(*(" ".join(column).encode() for column in columns))

        state = replace(state, totals=count.totals)
        expect(STEPS_PER_ROW * state.ngrams)
        return _filled(_Builder(state, page(extents[1]), memory, 0), lambda n: (page([each]) for each in extents[n]))


def _filled(builder: _Builder, pages_of: Callable[[int], Iterator[JoinedRows]]) -> Index:
    index = builder.index
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as thread:
        for length in range(1, index.order):
            for page in pages_of(length + 1):
                pending.append(thread.submit(builder.add_page, page))
                while len(pending) > _PAGES_AHEAD:
                    pending.popleft().result()
            pending.append(thread.submit(builder.finish_length, length))
        for task in pending:
            task.result()
    if index.used_rows != index.slotted_rows:
        raise damaged_counts(index.state.name)
    return index
