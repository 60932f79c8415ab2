"""Looks at the head of a file to see whether it is a chat export."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import webencodings

from ngramstore.errors import InputError, option
from ngramstore.inputs.chats import kinds
from ngramstore.inputs.chats.exports import HEAD_BYTES
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.streams import READ_BYTES, stream_of
from ngramstore.inputs.walk import File, read_errors


@contextmanager
def recognised(file: File, options: ReadOptions) -> Iterator[File]:
    """The file, with its kind of chat if it is one."""
    name = os.path.basename(file.plain_path)
    ending = os.path.splitext(name)[1].lower()
    if file.examined or options.overrides_exports or ending not in (".json", ".js", ".txt", ""):
        yield file
        return
    compressed = file.may_be_compressed
    with read_errors(), file.open() as stream:
        head = stream.read(READ_BYTES if compressed else HEAD_BYTES)  # bzip2 gives nothing before a whole block
        text = webencodings.decode(_unpacked(head) if compressed else head, "utf-8")[0]
        file = replace(file, examined=True, chat=kinds.recognise(name, text))
        if not file.chat and kinds.TWITTER_FILE.match(text):
            raise InputError(
                "is a part of a Twitter archive other than its public tweets; name the whole archive or its "
                f"tweets.js, or insist with {option('--format', 'text')}"
            )
        replayed = stream_of(chain([head], iter(partial(stream.read, READ_BYTES), b"")))
        yield file if file.rereadable else replace(file, open=lambda: nullcontext(replayed))


def _unpacked(head: bytes) -> bytes:
    from ngramstore.inputs.compression import decompressed

    text = b""
    with suppress(OSError), read_errors():  # damage is reported when the file is read
        stream = decompressed(io.BytesIO(head))
        while len(text) < HEAD_BYTES and (piece := stream.read(4096)):
            text += piece
    return text
