"""One model or several, with weights, and with one id for each word whichever of them knows it."""

from collections.abc import Sequence

import numpy as np

from ngramstore.core.arrays import Array, placed, with_room
from ngramstore.core.vocabulary import EOS
from ngramstore.corpus.corpus import Corpus
from ngramstore.errors import ArgumentError, option
from ngramstore.index.index import Index
from ngramstore.index.vocabulary import Vocabulary
from ngramstore.query.bans import Bans
from ngramstore.query.spelling import Spellings
from ngramstore.text.joining import Joiner

_BANS_KEPT = 4


def require_alike(indexes: Sequence[Index]) -> None:
    first = indexes[0].tokenizer
    for index in indexes:
        if (index.tokenizer.kind, index.tokenizer.lowercase) != (first.kind, first.lowercase):
            raise ArgumentError(
                f"models {indexes[0].state.name!r} and {index.state.name!r} differ in {option('--tokenizer')} or "
                f"{option('--lowercase')}, so they cannot be mixed; ingest or import one with the other's settings"
            )


class Blend:
    def __init__(self, indexes: Sequence[Index], weights: Sequence[float]) -> None:
        self.indexes, self.weights = list(indexes), list(weights)
        self.tokenizer = first = indexes[0].tokenizer
        require_alike(indexes)
        self.has_counts = all(index.has_counts for index in indexes)
        self.order = max(index.order for index in indexes)
        self.is_whole = all(index.is_whole for index in indexes)
        self.is_mixture = len(indexes) > 1
        self.words = Vocabulary.of_sorted(b"") if self.is_mixture else indexes[0].words
        self.eos = indexes[0].eos
        self._ids: dict[str, int] = {}
        self._numbered = [0] * len(indexes)
        self.shared_ids: list[Array] = [np.zeros(1, np.int32) for _ in indexes]
        """For each member of a mixture, the blend's id for each of its own."""
        self.own_ids: list[Array] = [np.zeros(1, np.int32) for _ in indexes]
        self._flags: dict[Bans, tuple[Array, int]] = {}
        self.spellings = Spellings(self.words)
        self.joiner = Joiner(first.kind)

    @property
    def nbytes(self) -> int:
        return 150 * len(self._ids) + self.spellings.nbytes + self.joiner.nbytes

    @property
    def edits(self) -> int:
        """It changes whenever a member does."""
        return sum([index.edits for index in self.indexes]) if self.is_mixture else self.indexes[0].edits

    def smoothing(self, asked: str | None) -> str:
        """Without one, predicting and generating use the counts as they are, if there are any."""
        return asked or ("none" if self.has_counts else "kneser-ney")

    def share_words(self) -> None:
        """Give ids to the words that members have gained."""
        if not self.is_mixture:
            return
        for member, index in enumerate(self.indexes):
            index.load_vocabulary()
            known = self._numbered[member]
            if words := index.words.after(known):
                new = [word for word in words if word not in self._ids]
                self._ids.update(zip(new, self.words.add(new), strict=True))
                shared = list(map(self._ids.__getitem__, words))
                self.own_ids = [with_room(ids, self.words.size + 1) for ids in self.own_ids]
                self.own_ids[member][shared] = np.arange(known + 1, known + 1 + len(words))
                self.shared_ids[member] = placed(self.shared_ids[member], known + 1, shared)
                self._numbered[member] += len(words)
        self.eos = self._ids[EOS]

    def banned(self, bans: Bans) -> Array:
        """For each id, 1 if the word is banned."""
        flags, judged = self._flags.pop(bans, (np.zeros(1, np.uint8), 0))
        if judged < self.words.size:
            flags = placed(flags, judged + 1, bans.judge(self.words.after(judged)))
        if len(self._flags) == _BANS_KEPT:
            del self._flags[next(iter(self._flags))]
        self._flags[bans] = flags, self.words.size
        return flags

    def corpora(self, action: str) -> list[Corpus]:
        """The members' text, which the call must have asked its source for."""
        for index in self.indexes:
            index.state.require_text(action)
        return [index.corpus for index in self.indexes if index.corpus]

    def count(self, tokens: Sequence[str]) -> int:
        """How often the members together have this n-gram."""
        count = 0
        for index in self.indexes:
            count += index.count(tokens)
        return count


def blend_of(indexes: list[Index], weights: Sequence[float]) -> Blend:
    if len(indexes) == 1:
        return indexes[0].derived("blend", lambda: Blend(indexes, weights))
    key = "blend", *(index.state.name for index in indexes), *weights
    return indexes[0].derived(key, lambda: Blend(indexes, weights), lambda blend: blend.indexes == indexes)
