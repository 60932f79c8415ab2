"""A model's counts as flat arrays, and how to find things in them.

A *node* is a prefix that the model has seen. Its *rows* lie side by side, one for each word seen after it, in
code-point order. Each row leads to the node of the last tokens, its word included, and each node to that of its prefix
less the first token. Counts and sums are integers, so that a write changes only the rows and nodes that it touches.
"""

from typing import Annotated

from ngramstore.core.kernels import Bytes, Floats, Ints, Struct, compilable, kernel
from ngramstore.core.string_table import SPACE
from ngramstore.index.vocabulary import NO_WORD, Words, compare, precedes

NO_ROW = 0
"""Any n-gram that the model lacks. Its counts are zero, so that formulas hold for it as they stand."""
NO_NODE, ROOT = 0, 1
"""Any prefix that the model lacks, and the empty prefix."""

WORD, COUNT, ADJUSTED, NEXT = range(4)
FIRST, SHAPE, SUM, ONES, TWOS, SHORTER = range(6)
"""SHAPE holds the number of rows and the prefix's length. SUM, ONES and TWOS are about the rows' adjusted counts."""
LENGTH_BITS = 4
FEW_ROWS = 8
"""A node with no more than these is searched row by row, and has no slots."""
MOST_TOKENS = (1 << 31) - 1

Rows = Annotated["memoryview[int]", "int32", 4]
Nodes = Annotated["memoryview[int]", "int32", 6]


class Counts(Struct):
    order: int
    rows: Rows
    nodes: Nodes
    slots: Ints
    """For each length of prefix, a hash table of row numbers by node and word."""
    slot_starts: Ints
    slotted_rows: int
    """Rows from this one on were written later, and are found by bisection."""
    words: Words
    unigram_rows: Ints
    """By word, once a whole index has learned new ones. Otherwise it is empty."""
    unigrams: int
    tokens: int
    sentences: int
    opening: int
    """The node of <s>."""
    eos: int
    discounts: Annotated["memoryview[float]", "float64", 4]
    """By length of prefix, and by adjusted count up to 3."""
    probabilities: Floats
    """By row. Only a pruned, mixed or imported model has these, and `backoffs` by node. Its nodes may have no rows."""
    backoffs: Floats
    unknown_row: int
    """In such a model the unknown word has a unigram, outside the root's rows, and may be in longer n-grams."""


@compilable
def size_of(index: Counts, node: int) -> int:
    return index.nodes[node, SHAPE] >> LENGTH_BITS


@compilable
def length_of(index: Counts, node: int) -> int:
    return index.nodes[node, SHAPE] & (1 << LENGTH_BITS) - 1


@compilable
def has_slots(index: Counts, node: int) -> bool:
    return (node != ROOT) & (size_of(index, node) > FEW_ROWS) & (index.nodes[node, FIRST] < index.slotted_rows)


@compilable
def first_slot(index: Counts, node: int, word: int) -> int:
    length = length_of(index, node)
    mixed = node * 0x2545F491 + word * 0x61C88647
    mixed = ((mixed ^ mixed >> 29) & 0x7FFFFFFF) * 0x5851F42D >> 15 & 0x7FFFFFFF
    return index.slot_starts[length] + (mixed * (index.slot_starts[length + 1] - index.slot_starts[length]) >> 31)


@compilable
def next_slot(index: Counts, node: int, slot: int) -> int:
    length = length_of(index, node)
    return slot + 1 if slot + 1 < index.slot_starts[length + 1] else index.slot_starts[length]


@compilable
def place_of(index: Counts, node: int, word: int) -> int:
    """The first of a node's rows whose word does not sort before this one."""
    low = index.nodes[node, FIRST]
    high = low + size_of(index, node)
    if node == ROOT and word <= index.words.in_order:  # only words that came later can have moved it along
        low, high = low + word - 1, high - index.words.in_order + word - 1
    while low < high:
        middle = (low + high) >> 1
        if precedes(index.words, index.rows[middle, WORD], word):
            low = middle + 1
        else:
            high = middle
    return low


@compilable
def own_slot(index: Counts, node: int, slot: int) -> int:
    """The first slot from this one on that is empty or has one of the node's rows. It reads no row."""
    first, size = index.nodes[node, FIRST], size_of(index, node)
    for _ in range(len(index.slots)):
        if index.slots[slot] == NO_ROW or 0 <= index.slots[slot] - first < size:
            break
        slot = next_slot(index, node, slot)
    return slot


@compilable
def slotted_row(index: Counts, node: int, word: int, slot: int) -> int:
    """`find` for a node that has slots, from the word's first."""
    first, size = index.nodes[node, FIRST], size_of(index, node)
    for _ in range(len(index.slots)):  # bounded, for a damaged table has no empty slot to stop at
        row = index.slots[slot]
        if row == NO_ROW or (0 <= row - first < size and index.rows[row, WORD] == word):
            return row
        slot = next_slot(index, node, slot)
    return NO_ROW


@compilable
def unslotted_row(index: Counts, node: int, word: int) -> int:
    first = row = index.nodes[node, FIRST]
    end = first + size_of(index, node)
    if end - first > FEW_ROWS:
        row = place_of(index, node, word) if word != NO_WORD else first
    else:
        while row + 1 < end and index.rows[row, WORD] != word:
            row += 1
    return row * (index.rows[row, WORD] == word) if row < end else NO_ROW


@compilable
def unigram_row(index: Counts, word: int) -> int:
    """`find` for the root. Until a word is added, each one's row follows from its id."""
    if 0 < index.words.in_order == size_of(index, ROOT):
        row = (index.nodes[ROOT, FIRST] + word - 1) * (word <= index.words.in_order)
        return index.unknown_row if word == NO_WORD else row
    return index.unigram_rows[word] if word < len(index.unigram_rows) else unslotted_row(index, ROOT, word)


@compilable
def find(index: Counts, node: int, word: int) -> int:
    """The row of a word after a node."""
    if has_slots(index, node):
        return slotted_row(index, node, word, first_slot(index, node, word))
    return unigram_row(index, word) if node == ROOT else unslotted_row(index, node, word)


@compilable
def shortened(index: Counts, node: int, length: int) -> int:
    """The node of no more than the last `length` tokens of a prefix."""
    for _ in range(length_of(index, node) - length):
        node = index.nodes[node, SHORTER]
    return node


@compilable
def counted(index: Counts, node: int) -> int:
    """The longest end of a prefix that pruning has left any rows."""
    for _ in range(length_of(index, node) if len(index.probabilities) else 0):
        if not size_of(index, node):
            node = index.nodes[node, SHORTER]
    return node


@compilable
def advance(index: Counts, node: int, word: int) -> int:
    """The longest prefix that the model has after one more word: it backs off until the word has followed."""
    for _ in range(length_of(index, node) + 1):
        row = find(index, node, word)
        if row != NO_ROW:
            return index.rows[row, NEXT]
        node = index.nodes[node, SHORTER]
    return ROOT


@compilable
def tally(index: Counts, node: int, adjusted: int, sign: int) -> None:
    """Add a row's adjusted count to its node's sums, or take it away."""
    index.nodes[node, SUM] += sign * adjusted
    index.nodes[node, ONES] += sign * (adjusted == 1)
    index.nodes[node, TWOS] += sign * (adjusted == 2)


@compilable
def word_id(index: Counts, text: Bytes, start: int) -> int:
    """The id of the word in `text` that ends at the next space."""
    low = index.nodes[ROOT, FIRST]
    high = low + size_of(index, ROOT)
    ids_follow_rows = index.words.in_order == size_of(index, ROOT)
    while low < high:
        middle = (low + high) >> 1
        word = middle - index.nodes[ROOT, FIRST] + 1 if ids_follow_rows else index.rows[middle, WORD]
        order = compare(index.words, word, text, start)
        if order == 0:
            return word
        low, high = (middle + 1, high) if order < 0 else (low, middle)
    return NO_WORD


@kernel
def look_up(index: Counts, text: Bytes, ids: Ints, written: int) -> None:
    """Append the id of each word of `text`, which has a space after every one."""
    start = 0
    for end in range(len(text)):
        if text[end] == SPACE:
            ids[written] = word_id(index, text, start)
            written += 1
            start = end + 1


@kernel
def find_word(index: Counts, text: Bytes) -> int:
    return word_id(index, text, 0)


@kernel
def find_row(index: Counts, node: int, word: int) -> int:
    return find(index, node, word)


@kernel
def find_place(index: Counts, node: int, word: int) -> int:
    return place_of(index, node, word)


@kernel
def node_after(index: Counts, node: int, text: Bytes) -> int:
    """The longest prefix that the model has after the words of `text`, which has a space after every one."""
    start = 0
    for end in range(len(text)):
        if text[end] == SPACE:
            node = advance(index, node, word_id(index, text, start))
            start = end + 1
    return node


@kernel
def ngram_count(index: Counts, node: int, text: Bytes) -> int:
    """How often the words of such a text follow a prefix."""
    start, row = 0, NO_ROW
    for end in range(len(text)):
        if text[end] == SPACE:
            row = find(index, node, word_id(index, text, start))
            if row == NO_ROW:
                return 0
            node, start = index.rows[row, NEXT], end + 1
    return index.rows[row, COUNT]
