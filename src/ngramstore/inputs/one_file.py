"""Reads one named file that is no corpus, such as a model or a list of words."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ngramstore.errors import InputError, marked
from ngramstore.inputs.compression import decompressed
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.streams import Content
from ngramstore.inputs.walk import STDIN, read_errors


@contextmanager
def text_of_file(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[Iterator[str]]:
    """Its text in pieces, whatever its compression. Errors inside the block get the file's name."""
    try:
        with read_errors(), ExitStack() as stack:
            stream = sys.stdin.buffer if path == STDIN else stack.enter_context(open(path, "rb"))
            content = Content(decompressed(stream), ReadOptions(encoding=encoding), "")
            if content.is_binary(strict=False):
                raise InputError("is not text; give the file in its text form, and not a binary or pickled one")
            yield content.text()
    except InputError as error:
        raise InputError(f"{path}: {marked(error)}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror or error}); check the path and the file") from None
