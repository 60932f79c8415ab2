"""The tags and times that sources keep, gain and lose when they are ingested again or renamed."""

from collections.abc import Mapping
from dataclasses import replace

from ngramstore.db.sources import SourceRow, SourceTable, Tags
from ngramstore.sources.batch import Batch, PendingSource
from ngramstore.sources.twins import Twins


class TagsAndTimes:
    def __init__(self, table: SourceTable, existing: Mapping[str, SourceRow]) -> None:
        self._table = table
        self._existing = existing

    def inherit(self, arriving: list[PendingSource], twins: Twins, batch: Batch) -> list[PendingSource]:
        """A new file with the content of one that is gone is that one renamed, and has its tags and its time."""
        formers = {
            source.name: former
            for source in arriving
            if source.twin_key and source.name not in self._existing
            if (former := [row for row in twins.of(source) if batch.is_gone(row.origin, row.host)])
        }
        tags = self._table.tags_of(row.name for rows in formers.values() for row in rows)

        def inheriting(source: PendingSource) -> PendingSource:
            rows = formers[source.name]
            inherited: Tags = {}
            for row in rows:
                inherited |= _outlasting(tags.get(row.name, {}), source)
            return replace(source, tags=source.tags | inherited, time=source.time or min(row.time for row in rows))

        return [inheriting(source) if source.name in formers else source for source in arriving]

    def retag(self, sources: list[PendingSource]) -> bool:
        """Returns whether any tag changed."""
        held = self._table.tags_of(
            each.name for each in sources if each.name in self._existing and (each.tags or each.file)
        )
        changed: dict[str, Tags] = {}
        for source in sources:
            old = held.get(source.name, {})
            kept = _outlasting(old, source, rewritten=not source.is_same_as(self._existing[source.name])) if old else {}
            new = kept | source.tags | {tag: False for tag, from_field in kept.items() if from_field is False}
            if new != old:
                changed[source.name] = new
        self._table.delete_tags(changed.keys() & held.keys())
        self._table.add_tags(changed)
        return bool(changed)

    def retime(self, unchanged: list[PendingSource], placed: set[str]) -> bool:
        """Returns whether any time changed."""
        rows = [
            self._existing[source.name]._replace(time=source.time)
            for source in unchanged
            if source.time and source.time != self._existing[source.name].time and source.name not in placed
        ]
        self._table.delete(row.name for row in rows)
        self._table.add(rows)
        return bool(rows)


def _outlasting(tags: Tags, source: PendingSource, rewritten: bool = False) -> Tags:
    """Those of a source's tags that stay when a new version takes its place. Tags from fields follow the record."""
    if not (fields := source.fields):
        return tags

    def is_from_field(tag: str) -> bool:
        # Without an id, a row that has changed may be someone else's now.
        unknown = tag.partition(":")[0] in fields.tag_fields or (rewritten and not fields.name_field)
        return unknown if tags[tag] is None else bool(tags[tag])

    return {tag: origin for tag, origin in tags.items() if not is_from_field(tag)}
