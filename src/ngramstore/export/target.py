"""Where an export goes. A file appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from ngramstore.errors import ArgumentError, OutputError

Output = str | os.PathLike[str] | IO[bytes]


@contextmanager
def writing(output: Output, database_files: Sequence[str]) -> Iterator[IO[bytes]]:
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    path = os.path.realpath(output)
    if path in database_files:
        raise ArgumentError(f"{output} is the database itself; choose another --output")
    try:
        if os.path.exists(output) and not os.path.isfile(output):
            with open(output, "wb") as device:
                yield device
            return
        # The long work goes to a file with no name, which even kill -9 cannot leave behind.
        with tempfile.TemporaryFile(dir=os.path.dirname(path)) as draft:
            yield draft
            draft.seek(0)
            _publish(draft, path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {output}: {error.strerror}; check --output and the disk's space") from None


def _publish(draft: IO[bytes], path: str) -> None:
    beside = os.path.join(os.path.dirname(path), f".ngramstore-{os.urandom(6).hex()}")
    try:
        with open(beside, "xb") as copy:
            with suppress(FileNotFoundError):
                shutil.copymode(path, beside)
            shutil.copyfileobj(draft, copy, 1 << 20)
        os.replace(beside, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(beside)
