"""Sources that have been read and tokenised, and wait for the write lock."""

import hashlib
import sys
import tempfile
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from ngramstore.core.memory import Budget
from ngramstore.core.settings import Settings
from ngramstore.core.stored_tokens import Packer
from ngramstore.db.sources import SourceRow, Tags
from ngramstore.errors import OutputError
from ngramstore.sources.record_fields import RecordFields
from ngramstore.text.blocks import text_blocks
from ngramstore.text.sentences import Block, split_sentences
from ngramstore.text.tokens import Tokenizer

# Roughly what a token costs when its batch is counted, and what a source's record costs meanwhile.
_BYTES_PER_TOKEN = 20
_BYTES_PER_SOURCE = 2000


class Chunk(NamedTuple):
    """The tokens of one block, in the spool. The digest is of the block, so it is known before they are."""

    digest: int
    sentences: int
    tokens: int
    offset: int
    size: int


@dataclass(slots=True)
class PendingSource:
    """A source that has been read, and is not committed yet."""

    name: str
    kind: str
    digest: str
    chunks: list[Chunk] | Callable[[], list[Chunk]]
    """Or, if the model was seen to hold this very content, a way to get them should that no longer be so."""
    tags: Tags
    time: str | None
    file: str | None = None
    host: str | None = None
    keep_empty: bool = False
    file_digest: str | None = None
    fields: RecordFields | None = None
    earlier_copies: int = 0
    """For a record without an id, how many before it in its file have the same content."""

    @property
    def origin(self) -> str:
        return self.file or self.name

    @property
    def key(self) -> str:
        return self.name[len(self.origin) + 1 :]

    @property
    def twin_key(self) -> Hashable:
        """Sources that have the same one share their text. None for a source that always counts."""
        if self.kind == "file":
            return self.digest
        return (self.file_digest, self.key, self.digest) if self.file_digest else None

    def is_same_as(self, stored: SourceRow | None) -> bool:
        return stored is not None and (stored.kind, stored.digest) == (self.kind, self.digest)

    def read_chunks(self) -> list[Chunk]:
        if callable(self.chunks):
            self.chunks = self.chunks()
        return self.chunks


@dataclass(frozen=True)
class FileRead:
    """How one file was read."""

    host: str | None
    names: Collection[str] | None
    """Any other source that once came from it is stale. None while records are still to come."""
    fields: RecordFields | None = None
    digest: str | None = None
    tags: Collection[str] = ()
    replace: bool = False
    restore: bool = False


def text_digest(texts: Iterable[str], split: str) -> str:
    return hashlib.sha256("\0".join([split, *texts]).encode(errors="surrogatepass")).hexdigest()[:32]


class Batch:
    """Its tokens go to a file with no name once they outgrow their share of memory, so nothing is left behind."""

    def __init__(self, settings: Settings, memory: int) -> None:
        self.settings = settings
        self.sources: dict[str, PendingSource] = {}
        self.files: dict[str, FileRead] = {}
        self.is_gone: Callable[[str, str | None], bool] = lambda path, host: False
        """Whether a file that a host once had is known to exist no longer."""
        self._budget = Budget(memory)
        self._tokenizer = Tokenizer(settings.tokenizer, settings.lowercase, self._budget.batch_tokenizer)
        self._cost = self._size = 0
        self._packer = Packer()
        self._spool = tempfile.SpooledTemporaryFile(max_size=self._budget.spool)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # on a full disk, closing tries the failed write again
            self._spool.close()

    @property
    def is_full(self) -> bool:
        return self._cost + len(self.sources) * _BYTES_PER_SOURCE > self._budget.batch

    @property
    def has_text(self) -> bool:
        return any(source.chunks for source in self.sources.values())

    def clear(self) -> None:
        self.sources, self.files = {}, {}
        self._cost = self._size = 0
        self._spool.truncate(0)

    def add(self, source: PendingSource) -> None:
        if earlier := self.sources.get(source.name):
            source.tags = earlier.tags | source.tags
        self.sources[source.name] = source

    def tokenise_later(self, texts: list[str], split: str) -> Callable[[], list[Chunk]]:
        self._cost += sum(map(sys.getsizeof, texts))
        return lambda: self.tokenise(text_blocks(texts, split))

    def block_digest(self, block: Block) -> int:
        recipe = f"{self.settings.tokenizer} {self.settings.lowercase} {block.wrapped} {block.punctuated}\n"
        return int.from_bytes(hashlib.sha256((recipe + block.text).encode(errors="surrogatepass")).digest()[:8]) >> 1

    def tokenise(self, blocks: Iterable[Block]) -> list[Chunk]:
        chunks = []
        for block in blocks:
            if text := self._tokenizer.sentences(split_sentences(block)):
                sentences = text.count("\n")
                chunks.append(
                    self.keep(
                        self.block_digest(block),
                        sentences,
                        text.count(" ") + sentences,
                        self._packer.pack(text),
                    )
                )
        return chunks

    def keep(self, digest: int, sentences: int, tokens: int, data: bytes) -> Chunk:
        try:
            self._spool.seek(self._size)
            self._spool.write(data)
            self._spool.flush()
        except OSError as error:
            raise OutputError(
                f"cannot write a temporary file ({error.strerror}); free some space, or point TMPDIR at another disk"
            ) from None
        self._size += len(data)
        self._cost += (tokens + 2 * sentences) * _BYTES_PER_TOKEN
        return Chunk(digest, sentences, tokens, self._size - len(data), len(data))

    def data(self, chunk: Chunk) -> bytes:
        self._spool.seek(chunk.offset)
        return self._spool.read(chunk.size)

    def free_tokenizer(self) -> None:
        """Give back the memory of the tokenizer's cache, before counting needs it."""
        if self._cost > self._budget.small_batch:
            self._tokenizer.clear()
