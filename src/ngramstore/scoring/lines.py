"""From lines of text to their scores. Only a piece that was not met before goes through the tokenizer."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from typing import Annotated, Any, TypeVar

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
from ngramstore.core.threads import Task, thread_count
from ngramstore.errors import option
from ngramstore.index.index import Index
from ngramstore.index.layout import Counts, look_up, word_id
from ngramstore.index.smoothing import CODES
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.scoring.tokens import LINE_END, Scores, score_lines
from ngramstore.text.tokens import MAX_TOKEN_BYTES, SPACE

T = TypeVar("T")
_STEPS_PER_CHARACTER = 8
_BATCHES_AHEAD = 6
FIRST, END = range(2)
PIECES, IDS = range(2)
_A, _Z, _ZERO, _NINE, _HYPHEN, _APOSTROPHE, _SPACE = b"az09-' "
_LOWER_CASE = 0x20
_BYTES_PER_PIECE, _BYTES_PER_UNKNOWN = 80, 200


class Pieces(Struct):
    """A *piece* is a stretch between spaces."""

    table: Strings
    known: Ints
    """How many PIECES have their words, and how many IDS those take."""
    numbers: Ints
    """Those of the text in hand."""
    spans: Annotated["memoryview[int]", "int32", 2]
    """Where each piece's words are in `ids`."""
    ids: Ints
    nowhere: Ints
    """Empty."""
    is_lowercase: bool
    has_spaces: bool
    """Whether each piece ends in a token for its space, as in a chars model."""


@compilable
def _spell_out(pieces: Pieces, count: int, words: Ints) -> int:
    """Write the words of the text in hand, and return how many there are."""
    size = line_start = 0
    for place in range(count):
        piece = pieces.numbers[place]
        if piece == LINE_BREAK:
            size -= pieces.has_spaces and size > line_start
            words[size] = LINE_END
            size = line_start = size + 1
        else:
            for word in range(pieces.spans[piece, FIRST], pieces.spans[piece, END]):
                words[size] = pieces.ids[word]
                size += 1
    return size


@compilable
def _is_plain(table: Strings, piece: int) -> bool:
    """Whether it is an ASCII word, such as `up-to-date` or `it's`, and so one token."""
    after_letter = False
    for place in range(table.ends[piece - 1], table.ends[piece]):
        letter = table.letters[place]
        is_letter = _A <= letter | _LOWER_CASE <= _Z or _ZERO <= letter <= _NINE
        if not (is_letter or (after_letter and letter in (_HYPHEN, _APOSTROPHE, _SPACE))):
            return False
        after_letter = is_letter
    return table.ends[piece] - table.ends[piece - 1] <= MAX_TOKEN_BYTES


@compilable
def _add_plain_words(index: Counts, pieces: Pieces, others: Ints) -> int:
    """Give the new pieces that need no tokenizer their words. Lists the others, and returns how many there are."""
    table, count = pieces.table, 0
    for piece in range(pieces.known[PIECES] + 1, table.progress[STRINGS] + 1):
        is_plain = not pieces.has_spaces and _is_plain(table, piece)
        word = word_id(index, table.letters, table.ends[piece - 1]) if is_plain else NO_WORD
        if is_plain and (word != NO_WORD or not pieces.is_lowercase):
            first = pieces.known[IDS]
            pieces.ids[first], pieces.spans[piece, FIRST], pieces.spans[piece, END] = word, first, first + 1
            pieces.known[IDS] += 1
        elif count == len(others):
            return count + 1
        else:
            others[count] = piece
            count += 1
        pieces.known[PIECES] = piece
    return count


@parallel_kernel
def _add_all_plain_words(index: Counts, pieces: Pieces, others: Ints) -> int:
    return _add_plain_words(index, pieces, others)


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
    new = progress[STRINGS] - pieces.known[PIECES]
    has_room = progress[STRINGS] < len(pieces.spans) and pieces.known[IDS] + new <= len(pieces.ids)
    if not has_room or _add_plain_words(index, pieces, pieces.nowhere):
        return 0
    return score_lines(index, scores, _spell_out(pieces, progress[WRITTEN], scores.words), smoothing, bos, eos)


@parallel_kernel
def _write_words(pieces: Pieces, count: int, words: Ints) -> int:
    return _spell_out(pieces, count, words)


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
        self._pieces.is_lowercase, self._pieces.nowhere = index.tokenizer.lowercase, zeros(0, "int32")
        self._state, self._smoothing = index.state, "kneser-ney"
        self._most_pieces = index.memory // (8 * _BYTES_PER_PIECE)
        self._forget_pieces()

    @property
    def nbytes(self) -> int:
        unknown = _BYTES_PER_UNKNOWN * (len(self._unknown) + len(self._unlisted)) + self._table.letters.nbytes
        return self._table.nbytes + self._pieces.spans.nbytes + self._pieces.ids.nbytes + unknown

    def _forget_pieces(self) -> None:
        self._table = self._pieces.table = StringTable()
        self._pieces.known = zeros(2, "int32")
        self._pieces.spans, self._pieces.ids = zeros((512, 2), "int32"), zeros(512, "int32")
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
        pending: deque[tuple[T, Scores, Task[int]]] = deque()

        def finished(ahead: int) -> Iterator[tuple[T, Scores, int]]:
            while len(pending) > ahead or (pending and pending[0][2].future.done()):
                label, scores, task = pending[0]
                if task.future.done() or not any(later.take_back() for *_, later in reversed(pending)):
                    yield label, scores, task.future.result()
                    spare.append(pending.popleft()[1])

        with ThreadPoolExecutor(max(1, thread_count() - 1)) as threads:
            for label, text in batches:
                expect(_STEPS_PER_CHARACTER * len(text))
                count = self._number(data := self._prepared(text, smoothing, bos))
                room = len(data) + count + 1
                scores = spare.pop() if spare and room <= len(spare[-1].words) else Scores(2 * room)
                size = _write_words.run(self._pieces, count, scores.words)
                work = partial(_score_words.run, self.index, scores, size, CODES[smoothing], bos, eos)
                pending.append((label, scores, Task(threads, work)))
                yield from finished(_BATCHES_AHEAD if self.index.is_whole else 0)
            yield from finished(0)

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
        if pieces.known[PIECES] > self._most_pieces:
            self._forget_pieces()
        count = self._table.number_into(data, pieces.numbers)
        if len(self._table) > pieces.known[PIECES]:
            self._add_pieces()
        return count

    def _make_room(self, ids: int) -> None:
        pieces = self._pieces
        if len(self._table) >= len(pieces.spans):
            spans = np.asarray(pieces.spans).reshape(-1)
            pieces.spans = view(with_room(spans, 2 * len(self._table) + 2).reshape(-1, 2))
        if pieces.known[IDS] + ids > len(pieces.ids):
            pieces.ids = view(with_room(np.asarray(pieces.ids), pieces.known[IDS] + ids))

    def _add_pieces(self) -> None:
        try:
            self._add_new_pieces()
        except BaseException:  # some count as known, and have no words yet
            self._forget_pieces()
            raise

    def _add_new_pieces(self) -> None:
        pieces, index, known = self._pieces, self.index, self._pieces.known[PIECES]
        self._make_room(len(self._table) - known)
        listed = scratch(len(self._table) - known, "int32")
        if not (others := listed[: _add_all_plain_words.run(index, pieces, listed)].tolist()):
            return
        spelled = [index.tokenizer.cut(self._table.string(piece)) for piece in others]
        first = pieces.known[IDS]
        ends = list(accumulate([text.count(" ") for text in spelled], initial=first))
        self._make_room(ends[-1] - first)
        spans = pieces.spans
        for place, piece in enumerate(others):
            spans[piece, FIRST], spans[piece, END] = ends[place], ends[place + 1]
        tokens = "".join(spelled)
        if pieces.has_spaces:
            index.load_words([SPACE])  # the last of a line is no token, and so was not loaded with it
        look_up.run(index, tokens.encode(), pieces.ids, first)  # type: ignore[arg-type]
        if NO_WORD in pieces.ids[first : ends[-1]]:
            self._unlisted.append((first, tokens))
        pieces.known[IDS] = ends[-1]

    def _catch_up(self, smoothing: str) -> None:
        index = self.index
        if smoothing != "kneser-ney":
            index.require_counts(option("--smoothing", smoothing))
        if not index.is_whole:
            self._forget_pieces()
        elif index.state is not self._state:
            while self._unlisted:
                first, tokens = self._unlisted.pop()
                for place, token in enumerate(tokens.split(), first):
                    if self._pieces.ids[place] == NO_WORD:
                        self._unknown.setdefault(token, []).append(place)
            known = self._state.totals[0].ngrams
            learned, pieces = index.words.after(known), self._pieces
            as_pieces = self._table.numbers(" ".join(learned).encode()).tolist() if learned else []
            for word, (token, piece) in enumerate(zip(learned, as_pieces, strict=True), known + 1):
                for place in self._unknown.pop(token, ()):
                    pieces.ids[place] = word
                if piece <= pieces.known[PIECES] and not pieces.has_spaces and _is_plain(self._table, piece):
                    pieces.ids[pieces.spans[piece, FIRST]] = word
        self.scores.normalisers.clear()
        self._state, self._smoothing = index.state, smoothing


def line_scorer(index: Index) -> LineScorer:
    """The one that is kept with the index, for calls that hold its lock."""
    return index.derived("lines", lambda: LineScorer(index))
