"""One model of a store.

Writing and reading files are imported where they are used: a process that only generates then starts
without loading SQLAlchemy, which takes longer than the rest of its work.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from typing import Unpack

from ngramstore.core.settings import check_order
from ngramstore.core.smoothing import discounts
from ngramstore.core.texts import Text
from ngramstore.core.times import Moment, stored_time
from ngramstore.db.connection import Connection
from ngramstore.db.database import Database
from ngramstore.db.models import ModelState
from ngramstore.db.urls import Target, target_text
from ngramstore.errors import ArgumentError, at_least, one_of
from ngramstore.formats.target import Output, Vocab
from ngramstore.generation import replies
from ngramstore.generation.options import GenerateArguments
from ngramstore.index.snapshot import Snapshot, only_a_snapshot
from ngramstore.index.source import IndexSource
from ngramstore.inputs.options import Paths, ReadArguments, ReadOptions
from ngramstore.mixture import Mixture, checked_options
from ngramstore.query import concordance, lookups
from ngramstore.results import (
    CheckReport,
    ForgetReport,
    IngestReport,
    ModelInfo,
    NgramCount,
    PhraseCount,
    Progress,
    Reply,
    Search,
    Source,
)
from ngramstore.scoring.scorer import Scorer
from ngramstore.sources.stored_model import StoredModel
from ngramstore.text.names import checked, checked_all
from ngramstore.text.rules import RULES

_ALL = 1 << 30


def describe(state: ModelState, size_on_disk: int, outdated: int = 0) -> ModelInfo:
    return ModelInfo(
        name=state.name,
        order=state.settings.order,
        tokenizer=state.settings.tokenizer,
        lowercase=state.settings.lowercase,
        counts_only=state.counts_only,
        revision=state.revision,
        sources=state.sources,
        sentences=state.sentences,
        tokens=state.tokens,
        vocabulary=max(0, state.totals[0].ngrams - 1),
        ngrams=tuple(totals.ngrams for totals in state.totals),
        discounts=tuple(map(discounts, state.totals)),
        database_bytes=size_on_disk,
        outdated=outdated,
    )


def describe_stored(connection: Connection, state: ModelState) -> ModelInfo:
    from ngramstore.db.sources import SourceTable  # it loads SQLAlchemy, which generating does without

    return describe(state, connection.size_on_disk(), SourceTable(connection, state.id).count_older_than(RULES))


class Model(Mixture):
    """Get one from `Store.model`. Each call sees the latest committed state, whoever wrote it."""

    _source: IndexSource

    def __init__(self, source: IndexSource, name: str, stored: StoredModel | None) -> None:
        """A snapshot's model is not `stored`."""
        super().__init__(source, {name: 1})
        self.name = name
        self._in_database = stored

    @property
    def _whole(self) -> StoredModel:
        if self._in_database is None:
            raise only_a_snapshot(self._source.files[0])
        return self._in_database

    @property
    def _stored(self) -> StoredModel:
        if self._source.tags:
            raise ArgumentError("a tagged view stores nothing, and can only be read; use the model that it came from")
        return self._whole

    def ingest(
        self,
        paths: Paths,
        *,
        name: str | None = None,
        tags: Sequence[str] = (),
        time: Moment | None = None,
        replace: bool = False,
        sync: bool = False,
        restore_forgotten: bool = False,
        progress: Progress | None = None,
        **reading: Unpack[ReadArguments],
    ) -> IngestReport:
        """Add files, folders, archives or "-". If some files fail, the rest go in and IngestError is raised."""
        from ngramstore.sources.files import FileIngest, Request

        request = Request(
            ReadOptions(**reading),
            None if name is None else checked("source name", name),
            checked_all("tag", tags),
            None if time is None else stored_time(time),
            replace,
            sync,
            restore_forgotten,
            progress,
        )
        return FileIngest(self._stored, paths, request).run()

    def learn(
        self,
        text: str,
        *,
        name: str | None = None,
        tags: Sequence[str] = (),
        time: Moment | None = None,
        split: str | None = None,
        clean: Sequence[str] = (),
        skip: Sequence[str] = (),
    ) -> IngestReport:
        """Add one string, or replace the source of that name. Blank text is skipped."""
        return self.learn_many([Text(text, name, tags, time)], split=split, clean=clean, skip=skip)

    def learn_many(
        self,
        texts: Iterable[str | Text],
        *,
        split: str | None = None,
        clean: Sequence[str] = (),
        skip: Sequence[str] = (),
    ) -> IngestReport:
        """Add many strings, each as its own source, far faster than one at a time."""
        from ngramstore.sources.strings import learn

        return learn(
            self._stored, [texts] if isinstance(texts, str) else texts, ReadOptions(split=split, clean=clean, skip=skip)
        )

    def forget(
        self,
        names: Paths = (),
        *,
        tags: Sequence[str] = (),
        before: Moment | None = None,
        dry_run: bool = False,
        missing_ok: bool = False,
        exact: bool = False,
        all_hosts: bool = False,
        progress: Progress | None = None,
    ) -> ForgetReport:
        """Subtract the sources that have one of the names (or paths), every tag, and a time before `before`."""
        from ngramstore.sources.forget import forget
        from ngramstore.sources.selection import Selection

        selection = Selection.of(names, tags, before, exact, all_hosts)
        report = forget([self._stored], selection, dry_run, missing_ok, progress)
        if report.removed and not dry_run:
            self._source.discard(self.name)
        return report

    def sources(self, *, tags: Sequence[str] = ()) -> list[Source]:
        """The sources that have every one of the tags, in order of name."""
        from ngramstore.db.sources import SourceTable
        from ngramstore.sources.selection import Selection

        tags = [*self._source.tags, *checked_all("tag", tags)]
        selection = Selection.of((), tags, None)

        def work(connection: Connection, state: ModelState) -> list[Source]:
            table = SourceTable(connection, state.id)
            rows = selection.find(connection, state.id).rows
            held = table.tags_of(row.name for row in rows) if tags else table.all_tags()
            return [
                Source(
                    row.name,
                    tuple(held.get(row.name, ())),
                    row.sentences,
                    row.tokens,
                    datetime.fromisoformat(row.time),
                )
                for row in rows
            ]

        return self._whole.read(work)

    def rebuild(self, *, order: int | None = None, progress: Progress | None = None) -> ModelInfo:
        """Recount from the stored tokens, at another order if one is given."""
        from ngramstore.maintenance.rebuild import rebuild

        check_order(order)
        stored = self._stored
        stored.write(lambda connection, state: rebuild(connection, state, order, stored.memory, progress))
        self._in_database = replace(stored, requested=replace(stored.requested, order=None))
        return self.info()

    def check(self, *, progress: Progress | None = None) -> CheckReport:
        """Compare every count and total with a recount of the stored tokens."""
        from ngramstore.maintenance.check import check

        if isinstance(self._source, Snapshot):
            self._source.check()
            return CheckReport(self.name, True, self._source.index.state.ngrams, 0, ())
        return self._stored.read(lambda connection, state: check(connection, state, self._stored.memory, progress))

    def copy(
        self,
        target: Target,
        *,
        name: str | None = None,
        merge: bool = False,
        replace: bool = False,
        counts_only: bool = False,
        tags: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> IngestReport:
        """Copy the model, or the sources with every one of the tags, into the database at a path or URL."""
        from ngramstore.maintenance.copying import Copy

        name = checked("model name", self.name if name is None else name)
        database = Database(target_text(target), copy_of=self._whole.database)
        try:
            labels = checked_all("tag", [*self._source.tags, *checked_all("tag", tags)])
            return Copy(self._whole, database, name, merge, replace, counts_only, labels, progress).run()
        finally:
            database.close()

    def info(self) -> ModelInfo:
        """Settings and sizes."""
        if isinstance(self._source, Snapshot):
            return describe(self._source.index.state, self._source.size)
        if tags := self._source.tags:
            from ngramstore.sources.selection import Selection

            def measure(connection: Connection, state: ModelState) -> tuple[int, int]:
                rows = Selection([], list(tags)).find(connection, state.id).rows
                return connection.size_on_disk(), sum(row.rules < RULES for row in rows)

            size, outdated = self._whole.read(measure)
            return self._source.read_rows(self.name, lambda state, _: describe(state, size, outdated))
        return self._stored.read(describe_stored)

    def counts(self, prefix: str = "", *, start: bool = False) -> dict[str, int]:
        """How often each word follows exactly this prefix, with no back-off."""
        return self._source.read_rows(self.name, lambda state, rows: lookups.counts(state, rows, prefix, start))

    def count(self, phrase: str) -> PhraseCount:
        """How often a phrase occurs, among the corpus's runs of that many tokens."""
        counted = self._source.read_rows(self.name, lambda state, rows: lookups.count(state, rows, phrase))
        action = "counting a phrase that is longer than its order"
        return counted or self._source.read_text(self.name, lambda text: concordance.count(text, phrase), action)

    def search(
        self, pattern: str, *, ignore_case: bool = False, width: int = 40, top: int = 20, by: str | None = None
    ) -> Search:
        """A pattern's first `top` occurrences (0 for all) in their context or, with `by`, their counts in groups."""
        at_least("--width", width, 0)
        at_least("--top", top, 0)
        if by is not None:
            one_of("--by", by, concordance.GROUPINGS)
        shown, context = min(top or _ALL, _ALL), min(width, _ALL)
        return self._source.read_text(
            self.name, lambda text: concordance.search(text, pattern, ignore_case, context, shown, by), "search"
        )

    def reply(self, message: str, **options: Unpack[GenerateArguments]) -> Reply:
        """A sentence around one of the message's words, the rarer the likelier. It learns nothing."""
        request, seed = checked_options(1, options)
        return self._with_blend(lambda blend: replies.reply(blend, message, request, seed), text=True)

    def top(self, n: int = 1, *, top: int = 10, markers: bool = False, words_only: bool = False) -> list[NgramCount]:
        """The `top` commonest n-grams of length `n` (0 for all); those with <s> or </s> only if `markers`."""
        at_least("-n", n, 1)
        at_least("--top", top, 0)
        return self._source.read_rows(
            self.name, lambda state, rows: lookups.top(state, rows, n, top, markers, words_only)
        )

    def scorer(self) -> Scorer:
        """Scores a word at a time, from the model as it is now."""
        stack = ExitStack()
        [index] = stack.enter_context(self._source.pinned(self._names))
        return Scorer(index, stack.close)

    def tokenize(self, paths: Paths, **reading: Unpack[ReadArguments]) -> Iterator[str]:
        """The sentences of files, read as `ingest` reads them, with a space between tokens as ARPA files spell them."""
        from ngramstore.formats.tokenised import tokenised_sentences
        from ngramstore.inputs.walk import Walk

        options, info = ReadOptions(**reading), self.info()
        return tokenised_sentences(Walk(paths, options, self._source.files), options, info.tokenizer, info.lowercase)

    def export(
        self,
        output: Output,
        *,
        format: str | None = None,
        min_count: int | None = None,
        prune: Sequence[int] = (),
        vocab: Vocab | None = None,
    ) -> None:
        """Write the model to a path or a binary stream, as arpa, counts, csv, parquet or a snapshot.

        With no `format`, a path's ending decides, and failing that it is counts. A further ending of .gz, .bz2, .xz or
        .zst compresses the file. `prune` and `vocab`, which is words or the path of a file of them, make an ARPA file
        or a snapshot smaller.
        """
        from ngramstore.formats.exports import Export

        Export(output, format, min_count, prune, vocab).of_model(self._source, self.name)
