"""An export's messages as rows for the record reader."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from ngramstore.errors import InputError, option
from ngramstore.inputs.chats.kinds import Kind
from ngramstore.inputs.fields import Located
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.streams import Content

_HELD_BYTES_A_MESSAGE = 600


def chat_options(kind: Kind, options: ReadOptions) -> ReadOptions:
    """The options under which the rows are records."""
    return replace(
        options,
        field="text",
        name_field=options.name_field or ("id" if kind.has_ids else None),
        tag_fields={"user": "user", **(options.tag_fields or {})},
        time_field=options.time_field or "time",
        time_format=options.time_format if options.time_field else None,
    )


def refuse_if_too_large(kind: Kind, size: int, memory: int) -> None:
    """The file is streamed, but every message's name is held until its end."""
    needed = size // kind.message_bytes * _HELD_BYTES_A_MESSAGE
    if needed > max(memory, 256 << 20):
        fix = option("--memory", f"{(needed >> 30) + 1}G")
        raise InputError(f"is too large a {kind.name} export for the memory limit; give {fix}, or export it in parts")


class ChatRows:
    def __init__(self, kind: Kind, owner: str | None, content: Content, options: ReadOptions) -> None:
        self.kind = kind
        self.left_out = 0
        self.options = chat_options(kind, options)
        rows = self._read(owner, content, options)
        first = list(islice(rows, 1))
        self.rows = chain(first, rows)
        self.is_undated = not options.time_field and any(row["time"] is None for _, row in first)
        if self.is_undated:
            self.options = replace(self.options, time_field=None)

    def _read(self, owner: str | None, content: Content, options: ReadOptions) -> Iterator[Located]:
        seen: set[str] = set()
        # The export's own fields are there for the user's options, but are too large to hold for nothing.
        wants_fields = options.where or options.describing_fields
        for number, entry in enumerate(self.kind.entries(content.text(), options), 1):
            try:
                message = self.kind.message(entry)
                is_learned = message and message.text.strip() and str(message.id) not in seen
            except (KeyError, TypeError, AttributeError, ValueError, OverflowError):
                if not options.skip_broken:
                    raise InputError(
                        f"message {number:,} is not as {self.kind.name} writes them; pass over such messages with "
                        f"{option('--skip-broken', True)}, or choose the text with {option('--field')}"
                    ) from None
                message = is_learned = None
            if not (message and is_learned):
                self.left_out += 1
                continue
            if self.kind.has_ids:
                seen.add(str(message.id))
            row = {"id": message.id, "user": message.user or owner, "time": message.time, "text": message.text}
            yield f"message {number}", {**entry, **row} if wants_fields else row
