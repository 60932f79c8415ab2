"""Why a file may not replace what the model holds under its name."""

from ngramstore.db.record_files import RecordFile, RecordFileTable
from ngramstore.db.sources import SourceTable
from ngramstore.errors import option
from ngramstore.sources.batch import FileRead
from ngramstore.sources.record_fields import RecordFields


def from_another_host(host: str) -> str:
    return (
        f"the model has other content under this path, from the host {host!r}; "
        f"use {option('--replace', True)} to overwrite it, or {option('--name')} to keep both"
    )


def would_lose_fields(held: RecordFile, read: FileRead, files: RecordFileTable, sources: SourceTable) -> str | None:
    """A refusal if the file's records would lose ids, tags or times that they have."""
    earlier = RecordFields.stored(held)
    if not (record := files.any_record(held.name)):
        return None
    if earlier:
        flags, keeps = earlier.as_options(), read.fields is not None and read.fields.keeps_all_of(earlier)
    else:
        tags = sources.tags_of([record]).get(record, {})
        labels = {tag.partition(":")[0] for tag in tags.keys() - read.tags if ":" in tag}
        flags = (
            option("--tag-field", dict.fromkeys(sorted(labels), "..."))
            if labels
            else f"{option('--name-field')} or {option('--time-field')}"
        )
        keeps = read.fields is not None and bool(read.fields.name_field or read.fields.tag_fields.keys() >= labels)
    if keeps:
        return None
    return (
        f"was ingested with {flags}; give those again, "
        f"or pass {option('--replace', True)} to drop what they said about its records"
    )


def would_restore(held: RecordFile, read: FileRead, files: RecordFileTable) -> str | None:
    """A refusal if the file's forgotten records could no longer be told from the others."""
    earlier = RecordFields.stored(held)
    fits = read.fields is not None and (earlier is None or read.fields.knows_records_as(earlier))
    if fits or not files.any_mark(held.name):
        return None
    flags = f"{earlier.as_options()} {option('--split', earlier.split)}" if earlier else "the fields that it had"
    restore = option("--restore-forgotten", True)
    return f"has forgotten records that only {flags} can keep out; give those, or pass {restore}"
