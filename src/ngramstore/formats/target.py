"""Where an export goes. A file appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Literal

from ngramstore.core.publishing import publish
from ngramstore.db.new_file import DRAFT_SUFFIX, SIDE_SUFFIXES
from ngramstore.errors import ArgumentError, OutputError, option

Output = str | os.PathLike[str] | IO[bytes]
Vocab = str | os.PathLike[str] | Iterable[str]
_Compression = Literal["gz", "bz2", "xz", "zst"]
_COMPRESSIONS: dict[str, _Compression] = {"gz": "gz", "bz2": "bz2", "xz": "xz", "zst": "zst", "zstd": "zst"}


def endings(output: Output) -> tuple[str, _Compression | None]:
    """The ending of a path that may name its format, and the compression that follows it."""
    parts = os.fspath(output).lower().split(".")[1:] if isinstance(output, str | os.PathLike) else []
    compression = _COMPRESSIONS[parts.pop()] if parts and parts[-1] in _COMPRESSIONS else None
    return parts[-1] if parts else "", compression


@contextmanager
def writing(output: Output, database_files: Sequence[str]) -> Iterator[IO[bytes]]:
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    try:
        with _file(os.fspath(output), database_files) as stream:
            if compression := endings(output)[1]:
                from xopen import xopen

                with xopen(stream, "wb", threads=0, format=compression) as packed:
                    yield packed
            else:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(
            f"cannot write {output}: {error.strerror}; check {option('--output')} and the disk's space"
        ) from None


@contextmanager
def _file(output: str, database_files: Sequence[str]) -> Iterator[IO[bytes]]:
    try:
        with suppress(OSError):
            os.stat(output)
    except ValueError:
        raise ArgumentError(f"{output!r} is not a possible path; choose another {option('--output')}") from None
    if os.path.exists(output) and not os.path.isfile(output):
        with open(output, "wb") as device:
            yield device
        return
    path = os.path.realpath(output)
    _spare_databases(output, path, database_files)
    # The long work goes to a file with no name, which even kill -9 cannot leave behind.
    with tempfile.TemporaryFile(dir=os.path.dirname(path)) as draft:
        yield draft
        draft.seek(0)
        _spare_databases(output, path, database_files)
        publish(draft, path, os.stat(database_files[0]) if database_files else None)


def _spare_databases(output: str, path: str, database_files: Sequence[str]) -> None:
    if path in database_files:
        raise ArgumentError(f"{output} is the database itself; choose another {option('--output')}")
    if any(map(_is_database, {path.removesuffix(end) for end in ("", *SIDE_SUFFIXES, DRAFT_SUFFIX)})):
        raise ArgumentError(f"{output} is a database, or part of one; choose another {option('--output')}")


def _is_database(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    # One that is in use has side files. Opening and closing it would drop this process's locks on it.
    if any(os.path.exists(path + end) for end in SIDE_SUFFIXES):
        return True
    with open(path, "rb") as file:
        head = file.read(16)
    return head == b"SQLite format 3\0" or (head[8:12] == b"DUCK" and b"\0" in head)
