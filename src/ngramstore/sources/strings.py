"""Learns strings."""

import os
from collections.abc import Iterable

from ngramstore.core.texts import Text
from ngramstore.core.times import stored_time
from ngramstore.errors import ArgumentError
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.sieve import Sieve
from ngramstore.results import IngestReport
from ngramstore.sources.batch import Batch, PendingSource, text_digest
from ngramstore.sources.batch_writer import BatchWriter
from ngramstore.sources.stored_model import StoredModel
from ngramstore.text.blocks import text_blocks
from ngramstore.text.names import checked, checked_all


def generated_name(kind: str) -> str:
    """Random, so that it stays unique when models from several databases are merged."""
    return f"{kind}-{os.urandom(10).hex()}"


def learn(stored: StoredModel, texts: Iterable[str | Text], options: ReadOptions) -> IngestReport:
    sieve = Sieve(options)
    writer = BatchWriter(stored)
    split = options.split_for(writer.settings.tokenizer)
    with writer.batch as batch:
        for item in texts:
            writer.commit_if_full()
            batch.add(_pending(batch, item if isinstance(item, Text) else Text(item), split, sieve))
        writer.commit()
    return writer.report


def _pending(batch: Batch, item: Text, split: str, sieve: Sieve) -> PendingSource:
    if not isinstance(item.text, str):
        raise ArgumentError(f"text to learn must be a str or a Text, not {type(item.text).__name__}")
    name = generated_name("text") if item.name is None else checked("source name", item.name)
    tags = checked_all("tag", item.tags)
    time = None if item.time is None else stored_time(item.time)
    texts = sieve.texts([item.text])
    chunks = batch.tokenise_soon(text_blocks(texts, split))
    return PendingSource(name, "text", text_digest(texts, split), chunks, dict.fromkeys(tags, False), time)
