"""The options by which a file's records became sources, and whether others may take their place."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from ngramstore.db.record_files import RecordFile
from ngramstore.errors import option
from ngramstore.inputs.fields import folded
from ngramstore.inputs.options import ReadOptions


@dataclass(frozen=True)
class RecordFields:
    field: str | None
    name_field: str | None
    tag_fields: dict[str, str]
    time_field: str | None
    split: str
    column: int | None = None
    clean: Sequence[str] = ()
    skip: Sequence[str] = ()

    def __post_init__(self) -> None:
        for keyword in ("clean", "skip"):
            object.__setattr__(self, keyword, tuple(sorted(set(getattr(self, keyword)))))

    @classmethod
    def of(cls, options: ReadOptions, split: str) -> Self:
        return cls(
            options.field,
            options.name_field,
            dict(options.tag_fields or {}),
            options.time_field,
            split,
            options.column,
            options.clean,
            options.skip,
        )

    @classmethod
    def stored(cls, file: RecordFile) -> Self | None:
        return cls(**json.loads(file.fields)) if file.fields else None

    def as_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    def as_options(self) -> str:
        """For a message."""
        values = {
            "--field": self.field,
            "--column": self.column,
            "--clean": self.clean,
            "--skip": self.skip,
            "--name-field": self.name_field,
            "--time-field": self.time_field,
            "--tag-field": self.tag_fields,
        }
        return " ".join(option(flag, value) for flag, value in values.items() if value)

    def keeps_all_of(self, earlier: "RecordFields") -> bool:
        """Whether records read this way have the ids, tags and times that they had."""
        return (
            (not earlier.name_field or _same(self.name_field, earlier.name_field))
            and self.tag_fields.keys() >= earlier.tag_fields.keys()
            and (not earlier.time_field or bool(self.time_field))
        )

    def knows_records_as(self, earlier: "RecordFields") -> bool:
        """Whether the marks that were made then still fit."""
        if self.name_field or earlier.name_field:
            return _same(self.name_field, earlier.name_field)
        same_tags = [(label, folded(path)) for label, path in sorted(self.tag_fields.items())] == [
            (label, folded(path)) for label, path in sorted(earlier.tag_fields.items())
        ]
        same_text = all(getattr(self, key) == getattr(earlier, key) for key in ("split", "column", "clean", "skip"))
        return same_tags and same_text and _same(self.field, earlier.field)


def _same(path: str | None, other: str | None) -> bool:
    return folded(path or "") == folded(other or "")
