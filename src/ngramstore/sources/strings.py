"""Learns strings."""

import os
from collections.abc import Iterable

from ngramstore.core.texts import Text
from ngramstore.core.times import stored_time
from ngramstore.errors import ArgumentError
from ngramstore.inputs.options import ReadOptions
from ngramstore.results import IngestReport
from ngramstore.sources.batch import Batch, PendingSource, text_digest
from ngramstore.sources.commit import Commit, combined
from ngramstore.sources.stored_model import StoredModel
from ngramstore.text.blocks import text_blocks
from ngramstore.text.names import checked, checked_all


def generated_name(kind: str) -> str:
    """Random, so that it stays unique when models from several databases are merged."""
    return f"{kind}-{os.urandom(10).hex()}"


def learn(stored: StoredModel, texts: Iterable[str | Text], split: str | None) -> IngestReport:
    options = ReadOptions(split=split)
    state = stored.state()
    settings = state.settings if state else stored.requested.with_defaults()
    split = options.split_for(settings.tokenizer)
    report = IngestReport()
    with Batch(settings, stored.memory) as batch:

        def flush() -> IngestReport:
            if not (state or report.added or batch.has_text):
                return IngestReport(skipped=len(batch.drafts))
            return stored.write(lambda connection, model: Commit(connection, model, batch).run(stored.memory), settings)

        for item in texts:
            if batch.is_full:
                report = combined(report, flush())
                batch.clear()
            batch.add(_draft(batch, item if isinstance(item, Text) else Text(item), split))
        return combined(report, flush())


def _draft(batch: Batch, item: Text, split: str) -> PendingSource:
    if not isinstance(item.text, str):
        raise ArgumentError(f"text to learn must be a str or a Text, not {type(item.text).__name__}")
    name = generated_name("text") if item.name is None else checked("source name", item.name)
    tags = checked_all("tag", item.tags)
    time = None if item.time is None else stored_time(item.time)
    chunks = batch.tokenise(text_blocks([item.text], split))
    return PendingSource(name, "text", text_digest([item.text], split), chunks, dict.fromkeys(tags, False), time)
