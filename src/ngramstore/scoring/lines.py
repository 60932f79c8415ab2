"""From lines of text to their scores. Only a piece that was not met before goes through the tokenizer."""

from itertools import accumulate

import numpy as np

from ngramstore.core.arrays import with_room
from ngramstore.core.kernels import Ints, Struct, compilable, expect, kernel, parallel_kernel, scratch, view, zeros
from ngramstore.core.string_table import LINE_BREAK, StringTable
from ngramstore.index.index import Index
from ngramstore.index.layout import Counts, look_up
from ngramstore.index.smoothing import CODES, Normalisers
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.scoring.tokens import LINE_END, Scores, score_lines
from ngramstore.text.tokens import SPACE

_STEPS_PER_BYTE = 8
_WORTH_RELEASING = 2000
_BYTES_PER_TOKEN = 56


class Pieces(Struct):
    """A *piece* is a stretch between spaces."""

    numbers: Ints
    """Those of the text in hand."""
    ends: Ints
    ids: Ints
    """Each piece's words, end to end."""
    has_spaces: bool
    """Whether each piece ends in a token for its space, as in a chars model."""


@compilable
def _score(index: Counts, pieces: Pieces, count: int, scores: Scores, smoothing: int, bos: bool, eos: bool) -> int:
    size = line_start = 0
    for place in range(count):
        piece = pieces.numbers[place]
        if piece == LINE_BREAK:
            size -= pieces.has_spaces and size > line_start
            scores.words[size] = LINE_END
            size = line_start = size + 1
        else:
            for word in range(pieces.ends[piece - 1], pieces.ends[piece]):
                scores.words[size] = pieces.ids[word]
                size += 1
    return score_lines(index, scores, size, smoothing, bos, eos)


@kernel
def _score_few(index: Counts, pieces: Pieces, count: int, scores: Scores, smoothing: int, bos: bool, eos: bool) -> int:
    return _score(index, pieces, count, scores, smoothing, bos, eos)


@parallel_kernel
def _score_many(index: Counts, pieces: Pieces, count: int, scores: Scores, smoothing: int, bos: bool, eos: bool) -> int:
    return _score(index, pieces, count, scores, smoothing, bos, eos)


class LineScorer(Scores):
    """One call at a time may use it."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.normalisers = Normalisers()
        self._pieces = Pieces()
        self._pieces.has_spaces = index.tokenizer.kind == "chars"
        self._state, self._smoothing = index.state, "kneser-ney"
        self._forget_pieces()
        self._make_room(256)

    @property
    def nbytes(self) -> int:
        return self._table.nbytes + self._pieces.ids.nbytes + _BYTES_PER_TOKEN * len(self.words) // 8

    def _forget_pieces(self) -> None:
        self._table, self._known = StringTable(), 0
        self._pieces.ends, self._pieces.ids = zeros(512, "int32"), zeros(512, "int32")
        self._unknown: dict[str, list[int]] = {}

    def _make_room(self, size: int) -> None:
        self.words, self.token_log10 = scratch(size, "int32"), scratch(size, "float64")
        self.lookups, self._pieces.numbers = scratch((size, 4), "int32"), scratch(size, "int32")
        self.line_counts, self.line_sums = scratch((size, 2), "int32"), scratch((size, 2), "float64")

    def score(self, text: str, smoothing: str, bos: bool = True, eos: bool = True) -> int:
        """Score each line, blank ones too, and return how many there are."""
        index = self.index
        if index.state is not self._state or smoothing != self._smoothing:
            self._catch_up(smoothing)
        if not index.is_whole:
            index.load_sentences(text.split("\n"), bos)
        data = (text + "\n").encode("utf-8", "surrogatepass")
        if 2 * len(data) > len(self.words):  # no byte makes more than a token and a space
            self._make_room(3 * len(data))
        kernel = _score_few
        if len(data) > _WORTH_RELEASING:
            expect(_STEPS_PER_BYTE * len(data))
            kernel = _score_many
            if self._table.nbytes > index.memory // 8:
                self._forget_pieces()
        count = self._table.number_into(data, self._pieces.numbers)
        if len(self._table) > self._known:
            self._add_pieces()
        return kernel.run(index, self._pieces, count, self, CODES[smoothing], bos, eos)

    def _add_pieces(self) -> None:
        pieces, index, known = self._pieces, self.index, self._known
        spelled = list(map(index.tokenizer.cut, self._table.strings_after(known)))
        first = pieces.ends[known]
        ends = list(accumulate([text.count(" ") for text in spelled], initial=first))
        if known + len(ends) > len(pieces.ends):
            pieces.ends = view(with_room(np.asarray(pieces.ends), known + len(ends)))
        if ends[-1] > len(pieces.ids):
            pieces.ids = view(with_room(np.asarray(pieces.ids), ends[-1]))
        for piece, end in enumerate(ends, known):
            pieces.ends[piece] = end
        tokens = "".join(spelled)
        if pieces.has_spaces:
            index.load_words([SPACE])  # the last of a line is no token, and so was not loaded with it
        look_up.run(index, tokens.encode(), pieces.ids, first)  # type: ignore[arg-type]
        if NO_WORD in (ids := pieces.ids[first : ends[-1]].tolist()):
            for place, (token, word) in enumerate(zip(tokens.split(), ids, strict=True), first):
                if word == NO_WORD:
                    self._unknown.setdefault(token, []).append(place)
        self._known += len(spelled)

    def _catch_up(self, smoothing: str) -> None:
        index = self.index
        if not index.is_whole:
            self._forget_pieces()
        elif index.state is not self._state:
            known = self._state.totals[0].ngrams
            for word, token in enumerate(index.words.after(known), known + 1):
                for place in self._unknown.pop(token, ()):
                    self._pieces.ids[place] = word
        self.normalisers.clear()
        self._state, self._smoothing = index.state, smoothing


def line_scorer(index: Index) -> LineScorer:
    """The one that is kept with the index, for calls that hold its lock."""
    return index.derived("lines", lambda: LineScorer(index))
