"""Keeps a model's corpus in step with it."""

from collections import Counter

from ngramstore.corpus.corpus import ID, Corpus
from ngramstore.corpus.searching import ArraySearcher, ScanSearcher, Searcher
from ngramstore.db.models import ModelState
from ngramstore.db.stored_text import StoredTextTable

SCANS_PER_BUILD = 8
"""Building the arrays costs about as much as this many passes over the stored text."""


class KeptCorpus:
    """One call at a time may use it, and never for an older state than the last."""

    def __init__(self) -> None:
        self._kept: tuple[ModelState, Corpus] | None = None
        self._scans = 0

    @property
    def nbytes(self) -> int:
        return self._kept[1].nbytes if self._kept else 0

    def searcher(self, state: ModelState, table: StoredTextTable, memory: int, events: Counter[str]) -> Searcher:
        if self._kept or self._scans >= SCANS_PER_BUILD:
            return ArraySearcher(self.at(state, table, memory, events))
        self._scans += 1
        events["text scanned"] += 1
        return ScanSearcher(table.chunks)

    def at(self, state: ModelState, table: StoredTextTable, memory: int, events: Counter[str]) -> Corpus:
        if self._kept and self._kept[0].stamp == state.stamp:
            return self._kept[1]
        earlier, self._kept = self._kept, None  # in case the update breaks off
        corpus = earlier and _followed(*earlier, state, table)
        events["text followed" if corpus else "text built"] += 1
        if not corpus:
            del earlier
            corpus = Corpus(state.settings.tokenizer, state.totals[0].total, memory).with_chunks(table.chunks())
        self._kept = state, corpus
        return corpus


def _followed(old: ModelState, corpus: Corpus, state: ModelState, table: StoredTextTable) -> Corpus | None:
    if old.settings.tokenizer != state.settings.tokenizer:
        return None
    if (state.id, state.lineage) == (old.id, old.lineage) and state.next_id >= old.next_id:
        later = corpus.with_chunks(table.chunks(old.next_id))
        return later if later.size - corpus.size == state.totals[0].total - old.totals[0].total else None
    if trimmed := corpus.with_only(table.chunk_keys()):
        return trimmed.with_chunks(table.chunks(int(trimmed.chunks[-1, ID]) + 1 if len(trimmed.chunks) else 0))
    return None
