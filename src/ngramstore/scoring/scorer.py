"""Scores a word at a time, for decoders."""

import math
import operator
import weakref
from collections.abc import Callable
from typing import NewType

from ngramstore.core.kernels import kernel
from ngramstore.core.vocabulary import EOS, UNKNOWN
from ngramstore.errors import ArgumentError
from ngramstore.index.index import Index
from ngramstore.index.layout import NO_NODE, ROOT, Counts, advance
from ngramstore.index.smoothing import kneser_ney
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.text.tokens import SPACE

State = NewType("State", int)
_WORDS_KEPT = 500_000


@kernel
def _step(index: Counts, node: int, word: int) -> tuple[float, int]:
    following = advance(index, node, word)
    return math.log10(kneser_ney(index, node, word)), ROOT if following == NO_NODE else following


class Scorer:
    """Kneser-Ney scores of one state of a model, whatever is written later. Get one from `Model.scorer`.

    A state stands for the longest prefix that the model has, so two are equal when their futures are.
    """

    def __init__(self, index: Index, release: Callable[[], object]) -> None:
        self._index = index
        self._ids = {EOS: index.eos, UNKNOWN: NO_WORD}
        weakref.finalize(self, release)

    def start(self, bos: bool = True) -> State:
        """The state at the start of a sentence or, without `bos`, with no words before."""
        return State(self._index.opening if bos else ROOT)

    def step(self, state: State, word: str) -> tuple[float, State]:
        """The word's log10 probability, and the state after it. Text of several tokens gets their sum."""
        try:
            node = operator.index(state)
        except TypeError:
            node = NO_NODE
        if not NO_NODE < node < self._index.used_nodes:
            raise ArgumentError(f"{state!r} is not a state of this scorer; get one from start or step")
        try:
            return _step.run(self._index, node, self._ids[word])  # type: ignore[return-value]
        except (KeyError, TypeError):
            return self._step_by_tokens(state, word)

    def end(self, state: State) -> float:
        """The log10 probability that the sentence ends here."""
        return self.step(state, EOS)[0]

    def _step_by_tokens(self, state: State, text: str) -> tuple[float, State]:
        if not isinstance(text, str):
            raise ArgumentError(f"a word must be a str, not {type(text).__name__}") from None
        index = self._index
        if len(self._ids) > _WORDS_KEPT:
            self._ids = {EOS: index.eos, UNKNOWN: NO_WORD}
        if text.isprintable() and " " not in text and (word := index.id_of(text)):
            self._ids[text] = word
            return self.step(state, text)
        tokens = [SPACE] if index.tokenizer.kind == "chars" and text.isspace() else index.tokenizer.tokens(text)
        total = 0.0
        for token in tokens:
            self._ids[token] = index.id_of(token)
            log10, state = self.step(state, token)
            total += log10
        return total, state
