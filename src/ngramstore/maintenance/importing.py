"""Makes a model from another program's. The whole file is read and checked before anything is written."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from ngramstore.core.settings import Settings
from ngramstore.db import model_writes, models
from ngramstore.db.connection import Connection
from ngramstore.db.counts import CountTable
from ngramstore.db.models import ModelState
from ngramstore.errors import ConflictError, InputError, option
from ngramstore.formats.foreign_words import as_tokens
from ngramstore.formats.markovify import read_chain
from ngramstore.formats.model_file import kind_of_model
from ngramstore.formats.ngram_table import CompleteCounts
from ngramstore.formats.srilm import read_counts
from ngramstore.inputs.one_file import text_of_file
from ngramstore.inputs.streams import lines
from ngramstore.sources.batch import Batch, PendingSource, text_digest
from ngramstore.sources.commit import Commit
from ngramstore.sources.stored_model import StoredModel
from ngramstore.text.blocks import text_blocks
from ngramstore.text.characters import printable


@dataclass(frozen=True)
class Import:
    target: StoredModel
    replace: bool

    def run(self, path: str, encoding: str | None) -> None:
        requested = self.target.requested
        with text_of_file(path, encoding) as pieces:
            kind, text = kind_of_model(pieces)
            match kind:
                case "arpa":
                    raise InputError(
                        "is an ARPA file, which has no counts and so becomes a snapshot; "
                        "run: ngramstore import FILE -o lm.snapshot"
                    )
                case "markovify":
                    foreign, sentences = read_chain("".join(text))
                case "counts":
                    foreign, sentences = read_counts(lines(text)), None
            order = requested.order or len(foreign.tables)
            settings = Settings(order, requested.tokenizer or "whitespace", bool(requested.lowercase))
            if sentences is None:
                counts = CompleteCounts(foreign, as_tokens(foreign.words, settings, kind == "counts"), order)
        if sentences is None:
            self._write(settings, lambda connection, state: _load(connection, state, counts))
        else:
            self._learn(settings, sentences, f"markovify:{printable(os.path.basename(path))}")

    def _learn(self, settings: Settings, sentences: list[list[str]], name: str) -> None:
        are_letters = settings.tokenizer == "chars" and all(len(word) == 1 for each in sentences for word in each)
        text = "\n".join([" ".join(("" if are_letters else " ").join(each).splitlines()) for each in sentences])
        with Batch(settings, self.target.memory) as batch:
            chunks = batch.tokenise(text_blocks([text], "lines"))
            batch.add(PendingSource(name, "text", text_digest([text], "lines"), chunks, {}, None))
            if not chunks:
                raise InputError("the model holds no words; check that it is the right file")
            self._write(settings, lambda connection, state: Commit(connection, state, batch).run(self.target.memory))

    def _write(self, settings: Settings, fill: Callable[[Connection, ModelState], object]) -> None:
        name = self.target.name

        def work(connection: Connection) -> None:
            if existing := models.find(connection, name):
                if not self.replace:
                    raise ConflictError(
                        f"model {name!r} already exists; name another with {option('--model')}, "
                        f"or overwrite it with {option('--replace', True)}"
                    )
                model_writes.drop(connection, existing)
            fill(connection, model_writes.create(connection, name, settings))

        self.target.database.write(name, work, create=True)


def _load(connection: Connection, state: ModelState, counts: CompleteCounts) -> None:
    CountTable(connection, state.id).load(counts.batches())
    connection.after_load()
    state.counts_only, state.totals = True, counts.totals()
    model_writes.save(connection, state)
