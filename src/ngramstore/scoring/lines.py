"""From lines of text to their scores. Only a piece that was not met before goes through the tokenizer."""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from ngramstore.core.arrays import with_room
from ngramstore.core.kernels import (
    Bytes,
    Ints,
    Struct,
    compilable,
    expect,
    kernel,
    parallel_kernel,
    scratch,
    view,
    zeros,
)
from ngramstore.core.string_table import LINE_BREAK, READ, STRINGS, WRITTEN, Strings, StringTable, number_until_full
from ngramstore.core.threads import cores
from ngramstore.index.index import Index
from ngramstore.index.layout import Counts, look_up, word_id
from ngramstore.index.smoothing import CODES
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.scoring.tokens import LINE_END, Scores, score_lines
from ngramstore.text.tokens import MAX_TOKEN_BYTES, SPACE

T = TypeVar("T")
_STEPS_PER_CHARACTER = 8
_BATCHES_AHEAD = 4
_LOOK_UP = -2
"""In place of an id, for a plain word that the model lacks and may yet learn."""
_A, _Z, _ZERO, _NINE, _HYPHEN, _APOSTROPHE, _SPACE = b"az09-' "
_LOWER_CASE = 0x20
_BYTES_PER_PIECE, _BYTES_PER_UNKNOWN = 80, 200


class Pieces(Struct):
    """A *piece* is a stretch between spaces."""

    table: Strings
    known: Ints
    """How many have their words."""
    numbers: Ints
    """Those of the text in hand."""
    ends: Ints
    ids: Ints
    """Each piece's words, end to end."""
    is_lowercase: bool
    has_spaces: bool
    """Whether each piece ends in a token for its space, as in a chars model."""


@compilable
def _spell_out(index: Counts, pieces: Pieces, count: int, words: Ints) -> int:
    """Write the words of the text in hand, and return how many there are."""
    size = line_start = 0
    for place in range(count):
        piece = pieces.numbers[place]
        if piece == LINE_BREAK:
            size -= pieces.has_spaces and size > line_start
            words[size] = LINE_END
            size = line_start = size + 1
        else:
            for word in range(pieces.ends[piece - 1], pieces.ends[piece]):
                words[size] = pieces.ids[word]
                if words[size] == _LOOK_UP:
                    words[size] = word_id(index, pieces.table.letters, pieces.table.ends[piece - 1])
                size += 1
    return size


@compilable
def _add_plain_words(index: Counts, pieces: Pieces) -> None:
    """Spare the tokenizer the new pieces that are ASCII words, such as `up-to-date` or `it's`: each is a token."""
    table = pieces.table
    for piece in range(pieces.known[0] + 1, min(table.progress[STRINGS] + 1, len(pieces.ends))):
        after_letter = False
        for place in range(table.ends[piece - 1], table.ends[piece]):
            letter = table.letters[place]
            is_letter = _A <= letter | _LOWER_CASE <= _Z or _ZERO <= letter <= _NINE
            if not (is_letter or (after_letter and letter in (_HYPHEN, _APOSTROPHE, _SPACE))):
                return
            after_letter = is_letter
        word = word_id(index, table.letters, table.ends[piece - 1])
        is_as_typed = word != NO_WORD or (
            not pieces.is_lowercase and table.ends[piece] - table.ends[piece - 1] <= MAX_TOKEN_BYTES
        )
        if not is_as_typed or pieces.has_spaces or pieces.ends[piece - 1] == len(pieces.ids):
            return
        pieces.ids[pieces.ends[piece - 1]], pieces.ends[piece] = (
            word if word != NO_WORD else _LOOK_UP,
            pieces.ends[piece - 1] + 1,
        )
        pieces.known[0] = piece


@kernel
def _score_text(
    index: Counts, pieces: Pieces, text: Bytes, scores: Scores, smoothing: int, bos: bool, eos: bool
) -> int:
    """Returns the number of lines, or 0 if some piece needs the tokenizer or more room first."""
    progress = pieces.table.progress
    progress[READ] = progress[WRITTEN] = 0
    if 2 * len(text) > min(len(pieces.numbers), len(scores.words)) or number_until_full(
        pieces.table, text, pieces.numbers
    ):
        return 0
    _add_plain_words(index, pieces)
    if pieces.known[0] < progress[STRINGS]:
        return 0
    return score_lines(index, scores, _spell_out(index, pieces, progress[WRITTEN], scores.words), smoothing, bos, eos)


@parallel_kernel
def _write_words(index: Counts, pieces: Pieces, count: int, words: Ints) -> int:
    return _spell_out(index, pieces, count, words)


@parallel_kernel
def _score_words(index: Counts, scores: Scores, size: int, smoothing: int, bos: bool, eos: bool) -> int:
    return score_lines(index, scores, size, smoothing, bos, eos)


class LineScorer:
    """One call at a time may use it."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.scores = Scores(1024)
        """Those of the last call of `score`."""
        self._pieces = Pieces()
        self._pieces.has_spaces, self._pieces.numbers = index.tokenizer.kind == "chars", scratch(1024, "int32")
        self._pieces.is_lowercase = index.tokenizer.lowercase
        self._state, self._smoothing = index.state, "kneser-ney"
        self._most_pieces = index.memory // (8 * _BYTES_PER_PIECE)
        self._forget_pieces()

    @property
    def nbytes(self) -> int:
        unknown = _BYTES_PER_UNKNOWN * (len(self._unknown) + len(self._unlisted)) + self._table.letters.nbytes
        return self._table.nbytes + self._pieces.ids.nbytes + unknown

    def _forget_pieces(self) -> None:
        self._table = self._pieces.table = StringTable()
        self._pieces.known = zeros(1, "int32")
        self._pieces.ends, self._pieces.ids = zeros(512, "int32"), zeros(512, "int32")
        self._unknown: dict[str, list[int]] = {}
        """Where in `ids` each word is that the model lacks, and may yet learn."""
        self._unlisted: list[tuple[int, str]] = []
        """Runs of `ids`, with their tokens, that are not looked through for such words until something is learned."""

    def score(self, text: str, smoothing: str, bos: bool, eos: bool) -> int:
        """Score each line, blank ones too, and return how many there are."""
        data, pieces = self._prepared(text, smoothing, bos), self._pieces
        while not (lines := _score_text.run(self.index, pieces, data, self.scores, CODES[smoothing], bos, eos)):
            if 2 * len(data) > len(self.scores.words):
                self.scores = Scores(4 * len(data))
            self._number(data)
        return lines

    def score_each(
        self, batches: Iterable[tuple[T, str]], smoothing: str, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[T, Scores, int]]:
        """The same for several texts, each of which is scored on another thread while the next is read."""
        spare: list[Scores] = []
        pending: deque[tuple[T, Scores, Future[int]]] = deque()
        with ThreadPoolExecutor(min(cores(), _BATCHES_AHEAD)) as threads:
            for label, text in batches:
                expect(_STEPS_PER_CHARACTER * len(text))
                count = self._number(data := self._prepared(text, smoothing, bos))
                room = len(data) + count + 1
                scores = spare.pop() if spare and room <= len(spare[-1].words) else Scores(2 * room)
                size = _write_words.run(self.index, self._pieces, count, scores.words)
                task = threads.submit(_score_words.run, self.index, scores, size, CODES[smoothing], bos, eos)
                pending.append((label, scores, task))
                while len(pending) > (_BATCHES_AHEAD if self.index.is_whole else 0):
                    label, scores, task = pending.popleft()
                    yield label, scores, task.result()
                    spare.append(scores)
            yield from ((label, scores, task.result()) for label, scores, task in pending)

    def _prepared(self, text: str, smoothing: str, bos: bool) -> Any:
        """The text's bytes, once the index has all that they need."""
        index = self.index
        if index.state is not self._state or smoothing != self._smoothing:
            self._catch_up(smoothing)
        if not index.is_whole:
            if smoothing == "softmax":  # it sums over every word
                index.load_vocabulary()
            index.load_sentences(text.split("\n"), bos)
        return (text + "\n").encode("utf-8", "surrogatepass")

    def _number(self, data: bytes) -> int:
        pieces = self._pieces
        if 2 * len(data) > len(pieces.numbers):
            pieces.numbers = scratch(4 * len(data), "int32")
        if pieces.known[0] > self._most_pieces:
            self._forget_pieces()
        count = self._table.number_into(data, pieces.numbers)
        if len(self._table) > pieces.known[0]:
            self._add_pieces()
        return count

    def _add_pieces(self) -> None:
        pieces, index, known = self._pieces, self.index, self._pieces.known[0]
        spelled = list(map(index.tokenizer.cut, self._table.strings_after(known)))
        first = pieces.ends[known]
        ends = list(accumulate([text.count(" ") for text in spelled], initial=first))
        if known + len(ends) > len(pieces.ends):
            pieces.ends = view(with_room(np.asarray(pieces.ends), known + len(ends)))
        if ends[-1] > len(pieces.ids):
            pieces.ids = view(with_room(np.asarray(pieces.ids), ends[-1]))
        pieces.ends[known : known + len(ends)] = array("i", ends)
        tokens = "".join(spelled)
        if pieces.has_spaces:
            index.load_words([SPACE])  # the last of a line is no token, and so was not loaded with it
        look_up.run(index, tokens.encode(), pieces.ids, first)  # type: ignore[arg-type]
        if NO_WORD in pieces.ids[first : ends[-1]]:
            self._unlisted.append((first, tokens))
        pieces.known[0] += len(spelled)

    def _catch_up(self, smoothing: str) -> None:
        index = self.index
        if not index.is_whole:
            self._forget_pieces()
        elif index.state is not self._state:
            while self._unlisted:
                first, tokens = self._unlisted.pop()
                for place, token in enumerate(tokens.split(), first):
                    if self._pieces.ids[place] == NO_WORD:
                        self._unknown.setdefault(token, []).append(place)
            known = self._state.totals[0].ngrams
            for word, token in enumerate(index.words.after(known), known + 1):
                for place in self._unknown.pop(token, ()):
                    self._pieces.ids[place] = word
        self.scores.normalisers.clear()
        self._state, self._smoothing = index.state, smoothing


def line_scorer(index: Index) -> LineScorer:
    """The one that is kept with the index, for calls that hold its lock."""
    return index.derived("lines", lambda: LineScorer(index))
