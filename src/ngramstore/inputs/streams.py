"""From a file's bytes to its text: fingerprinting and decoding."""

import codecs
import hashlib
import io
import re
import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any

import webencodings

from ngramstore.errors import InputError, marked
from ngramstore.inputs.broken import MARK_UNDECODED, UNDECODED, Broken, undecoded
from ngramstore.inputs.fields import MAX_RECORD_CHARS
from ngramstore.inputs.options import ReadOptions

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".tgz", ".tbz2", ".txz", ".tzst")
READ_BYTES = 1 << 20
_SAMPLE_BYTES = 8192
_LINES_IN_PIECE = 4096
_CONTROL = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")


class Content:
    """The bytes of one file, read once."""

    def __init__(self, stream: IO[bytes], options: ReadOptions, recipe: str) -> None:
        """`recipe` holds the options that shape the file's tokens: they are part of its fingerprint."""
        self._stream = stream
        self._options = options
        self._hash = hashlib.sha256(recipe.encode(errors="backslashreplace") + b"\0")
        self._head = stream.read(_SAMPLE_BYTES)
        self._wide = self._head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE))
        self._may_skip = bool(recipe) and not options.skip_broken  # lines to score have no such option
        self.size = 0
        self.broken = Broken(options.skip_broken)
        self.opening: str = self._decoder("replace").decode(self._head)

    def pieces(self) -> Iterator[bytes]:
        piece, self._head = self._head or self._stream.read(READ_BYTES), b""
        while piece:
            self._hash.update(piece)
            self.size += len(piece)
            yield piece
            piece = self._stream.read(READ_BYTES)

    def digest(self) -> str:
        for _ in self.pieces():
            pass
        return self._hash.hexdigest()[:32]

    def is_binary(self, strict: bool) -> bool:
        """Whether it opens with NUL among other junk. `strict` is for files that nobody named."""
        sample = self.opening
        if "\0" not in sample:
            return sample.startswith("%PDF-")
        controls = len(_CONTROL.findall(sample))
        return sample.startswith("%PDF-") or "\ufffd" in sample or controls >= len(sample) * (0.05 if strict else 0.25)

    def text(self) -> Iterator[str]:
        """The text in pieces, with every kind of line end as a newline."""
        return self._decoded_lines() if self.broken.skip else self.marked_text()

    def _decoded_lines(self) -> Iterator[str]:
        held: list[str] = []
        for number, line in enumerate(lines(self.marked_text()), 1):
            if UNDECODED in line:
                self.broken.met(undecoded(number))
            held.append("\n" if UNDECODED in line else line)
            if len(held) == _LINES_IN_PIECE:
                yield "".join(held)
                held = []
        yield "".join(held)

    def marked_text(self) -> Iterator[str]:
        """The same for a reader of records, which must itself pass over those that hold `UNDECODED`."""
        decoder = self._decoder(MARK_UNDECODED if self.broken.skip else "strict")
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line = 1
        try:
            for piece in self.pieces():
                text = newlines.decode(decoder.decode(piece))
                line += text.count("\n")
                yield text
            yield newlines.decode(decoder.decode(b"", final=True), final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            fault = undecoded(line, getattr(error, "encoding", "text"))
            if self._may_skip:
                Broken(skip=False).met(fault)
            raise InputError(fault) from None

    def _decoder(self, errors: str) -> Any:
        codec = self._options.codec
        if self._wide:  # webencodings would take this BOM for UTF-16's
            return codecs.getincrementaldecoder("utf-32")(errors)
        # The web's table is preferred because files called Latin-1 are nearly always Windows-1252.
        encoding = webencodings.lookup(codec.name) or webencodings.Encoding(codec.name, codec)
        return webencodings.IncrementalDecoder(encoding, errors)


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def stream_of(pieces: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Pieces(pieces))


def lines(pieces: Iterable[str]) -> Iterator[str]:
    """The lines of a text that arrives in pieces, each with its line end and without trailing spaces."""
    unfinished: list[str] = []
    for piece in pieces:
        *ended, rest = piece.split("\n")
        if ended:
            ended[0] = "".join([*unfinished, ended[0]])
            unfinished = []
            yield from [line.rstrip(" ") + "\n" for line in ended]
        unfinished.append(rest)
        if sum(map(len, unfinished)) > MAX_RECORD_CHARS:
            raise InputError(f"has a line of over {MAX_RECORD_CHARS:,} characters; break it up")
    yield "".join(unfinished).rstrip(" ")


def stdin_lines(encoding: str | None) -> Iterator[str]:
    """Every line of standard input, blank ones too."""
    try:
        yield from map(
            str.strip, filter(None, lines(Content(sys.stdin.buffer, ReadOptions(encoding=encoding), "").text()))
        )
    except InputError as error:
        raise InputError(f"standard input: {marked(error)}") from None
