"""Takes sources out of a model and puts others in, counting only the chunks that differ."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain, zip_longest

from ngramstore.core.stored_tokens import unpack
from ngramstore.core.times import stored_time
from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.sources import ChunkRow, SourceRow, SourceTable
from ngramstore.results import Progress
from ngramstore.sources import update
from ngramstore.sources.batch import Batch, Chunk, PendingSource
from ngramstore.sources.recount import is_cheaper_to_recount, recount, text_of


class SourceChange:
    """One change of sources, under the write lock. The caller sees to the tags of those that stay, and saves."""

    def __init__(
        self,
        connection: Connection,
        state: ModelState,
        leaving: list[SourceRow],
        arriving: list[PendingSource],
        twins: Mapping[Hashable, SourceRow],
    ) -> None:
        """A source that is replaced is in both lists. `twins` has, by `twin_key`, a source to share with."""
        self._connection = connection
        self._state = state
        self._table = SourceTable(connection, state.id)
        self._leaving = {row.name: row for row in leaving}
        self._twins = dict(twins)
        self._added: list[tuple[ChunkRow, Chunk]] = []
        self._now = stored_time(datetime.now(UTC))
        self.duplicates: set[str] = set()

        # A shared text stays for as long as any source holds it.
        shareable = [row.text_id for row in chain(leaving, twins.values()) if row.kind != "text"]
        self._held = {row.text_id for row in self._table.holders(shareable) if row.name not in self._leaving}
        kept = self._held | {twins[source.twin_key].text_id for source in arriving if source.twin_key in twins}
        self._released: dict[int, list[ChunkRow]] = {row.text_id: [] for row in leaving if row.text_id not in kept}
        for chunk in self._table.chunks_of(self._released):
            self._released[chunk.text_id].append(chunk)
        self._removed: list[ChunkRow] = []
        self.rows = [self._place(source) for source in arriving]
        self._removed += chain.from_iterable(self._released.values())

    def _place(self, source: PendingSource) -> SourceRow:
        if twin := self._twins.get(source.twin_key):
            text = twin.text_id, twin.sentences, twin.tokens, twin.rules
            if twin.text_id in self._held:
                self.duplicates.add(source.name)
        else:
            chunks = source.read_chunks()
            sentences, tokens = sum(c.sentences for c in chunks), sum(c.tokens for c in chunks)
            text = self._store(source.name, chunks), sentences, tokens, source.rules
        row = SourceRow(
            source.name, source.kind, source.digest, source.file, source.host, source.time or self._now, *text
        )
        if source.twin_key:
            self._twins[source.twin_key] = row
            self._held.add(row.text_id)
        return row

    def _store(self, name: str, chunks: list[Chunk]) -> int:
        """Returns the text's id. It takes over the text that it replaces, keeping the chunks that recur."""
        old = self._leaving.get(name)
        text_id = old.text_id if old and old.text_id in self._released else self._state.take_id()
        reusable = defaultdict(list)
        for stored in self._released.pop(text_id, ()):
            reusable[stored.digest].append(stored)
        for chunk in chunks:
            if reusable and reusable[chunk.digest]:
                reusable[chunk.digest].pop()
            else:
                self._added.append((ChunkRow(self._state.take_id(), text_id, *chunk[:3]), chunk))
        self._removed += chain.from_iterable(reusable.values())
        return text_id

    def run(self, batch: Batch | None, memory: int, progress: Progress | None, counting: bool = True) -> None:
        """Without `counting`, the caller must recount before it commits."""
        table, state = self._table, self._state
        added = self._added

        def new_data() -> Iterator[tuple[ChunkRow, bytes]]:
            return ((row, batch.data(chunk)) for row, chunk in added if batch)

        gone = self._leaving.keys() - {row.name for row in self.rows}
        table.delete(self._leaving)
        table.delete_tags(gone)
        table.add(self.rows)
        state.sources += len(self.rows) - len(self._leaving)
        if gone or self._removed:
            self._connection.owe_vacuum()
        if self._removed:
            state.start_lineage()

        growth = sum(row.tokens for row, _ in added) - sum(row.tokens for row in self._removed)
        if not counting or is_cheaper_to_recount(state, growth):
            table.add_chunks(new_data())
            table.delete_chunks(self._removed)
            if counting:
                recount(self._connection, state, text_of(self._connection, state), memory, progress)
            return
        # Old and new chunks take turns, so that text which only moved cancels out before it reaches the table.
        old = ((-1, unpack(data)) for _, data in table.data_of(self._removed))
        new = ((1, unpack(data)) for _, data in new_data())
        texts = filter(None, chain.from_iterable(zip_longest(old, new)))
        size = sum(row.tokens + 2 * row.sentences for row in chain(self._removed, (row for row, _ in added)))
        table.add_chunks(new_data())
        update.merge(self._connection, state, texts, size, memory, progress, is_first_change=True)
        table.delete_chunks(self._removed)
