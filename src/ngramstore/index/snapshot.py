"""A snapshot: one model's index in a file, which is mapped as it is.

The file is MAGIC, the length of a JSON header, the header, the arrays that it lists, and a checksum of all that.
Numbers are little-endian, and each array starts at a multiple of 64 bytes. The header's `kind` says what the arrays
mean, so that other kinds of model can share the format.
"""

import json
import math
import mmap
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from importlib import import_module
from typing import IO, Any, TypeVar

import numpy as np
from xxhash import xxh3_64, xxh3_64_digest

from ngramstore.core.arrays import Array
from ngramstore.core.kernels import Kernel, view
from ngramstore.core.mapped import release
from ngramstore.core.settings import Settings
from ngramstore.core.smoothing import Totals
from ngramstore.core.waiting import MAY_WAIT, WouldWait, before_waiting, if_free
from ngramstore.db.models import IN_NO_DATABASE, ModelState
from ngramstore.errors import DatabaseError, NgramstoreError, NotFoundError, SchemaError, option
from ngramstore.index.index import Index
from ngramstore.index.layout import FIRST, ROOT
from ngramstore.index.rows import IndexRows
from ngramstore.index.source import BULK_TOKENS, IndexSource, NgramRows, TextReader
from ngramstore.index.vocabulary import Vocabulary

T = TypeVar("T")
MAGIC = b"ngramstore snapshot\n"
VERSION = 1
CHECKED_AT_ONCE = 256 << 20
_KINDS = _COUNTS, _PRUNED, _PROBABILITIES = "counts", "pruned", "probabilities"
_ALIGNMENT, _LENGTH_BYTES, _CHECKSUM_BYTES = 64, 4, 8
_BLOCK_BYTES = 32 << 20
_DTYPES = {"rows": "<i4", "nodes": "<i4", "slots": "<i4", "slot_starts": "<i4", "letters": "u1", "ends": "<i8"}
_DTYPES |= {"probabilities": "<f8", "backoffs": "<f8"}
_COLUMNS = {"rows": (4,), "nodes": (6,)}


def is_snapshot(path: str) -> bool:
    # Closing a live SQLite file would drop this process's locks on it. Such a file's size is a multiple of its pages'.
    try:
        if not os.path.isfile(path) or (os.path.getsize(path) % 512 == 0 and os.path.exists(path + "-shm")):
            return False
        with open(path, "rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except (OSError, ValueError):
        return False


def only_a_snapshot(path: str) -> DatabaseError:
    return DatabaseError(f"{path} is a snapshot, which is read-only and holds no text; use the database it came from")


def write_snapshot(index: Index, output: IO[bytes]) -> None:
    arrays: dict[str, Any] = {
        "rows": index.rows[: index.used_rows],
        "nodes": index.nodes[: index.used_nodes],
        "slots": index.slots[: index.slot_starts[index.order]],
        "slot_starts": index.slot_starts,
        "letters": index.words.letters[: index.words.ends[index.words.size]],
        "ends": index.words.ends[: index.words.size + 1],
    }
    kind = _COUNTS if not len(index.probabilities) else _PRUNED if index.has_counts else _PROBABILITIES
    if kind != _COUNTS:
        arrays |= {"probabilities": index.probabilities, "backoffs": index.backoffs}
    state = index.state
    header = {
        "version": VERSION,
        "kind": kind,
        "name": state.name,
        "settings": asdict(state.settings),
        "revision": state.revision,
        "totals": state.totals,
        "index": {name: getattr(index, name) for name in ("slotted_rows", "opening", "eos")},
        "words_in_order": index.words.in_order,
        "arrays": {name: len(values) for name, values in arrays.items()},
    }
    text = json.dumps(header).encode()
    checksum, written = xxh3_64(), 0

    def write(data: "bytes | memoryview[int]") -> None:
        nonlocal written
        output.write(data)
        checksum.update(data)
        written += len(data)

    write(MAGIC + len(text).to_bytes(_LENGTH_BYTES, "little") + text + xxh3_64_digest(text))
    for name, values in arrays.items():
        write(bytes(-written % _ALIGNMENT))
        flat = np.asarray(values).astype(_DTYPES[name], copy=False).reshape(-1).view(np.uint8)
        for start in range(0, len(flat), _BLOCK_BYTES):
            write(flat[start : start + _BLOCK_BYTES].data)
            release(values)
    output.write(checksum.digest())


def _mapped(path: str) -> mmap.mmap:
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class Snapshot:
    """An `IndexSource` for a snapshot. Its one model answers to its own name, and to the default."""

    def __init__(self, path: str, memory: int, mapping: mmap.mmap | None = None) -> None:
        self.path = path
        self.tags: tuple[str, ...] = ()
        self.files: tuple[str, ...] = (os.path.realpath(path),)
        self._lock = threading.RLock()
        _SNAPSHOTS.add(self)
        try:
            self._bytes = _mapped(path) if mapping is None else mapping
            self.index = self._open(memory)
        except OSError as error:
            raise DatabaseError(f"{path} cannot be opened ({error.strerror}); check its permissions") from None
        except (LookupError, ArithmeticError, ValueError, TypeError):
            raise self._damaged() from None
        self.size = len(self._bytes)
        self._is_checked = False
        if self.size <= CHECKED_AT_ONCE:
            self.check()

    def twin(self) -> "Snapshot":
        """The same bytes, whatever has that path by now, with a lock of its own."""
        return Snapshot(self.path, self.index.memory, self._bytes)

    def _damaged(self) -> DatabaseError:
        return DatabaseError(f"{self.path} is a damaged or incomplete snapshot; export or copy it again")

    def _header(self) -> tuple[dict[str, Any], int]:
        start = len(MAGIC) + _LENGTH_BYTES
        end = start + int.from_bytes(self._bytes[len(MAGIC) : start], "little")
        if (
            end > len(self._bytes)
            or xxh3_64_digest(text := self._bytes[start:end]) != self._bytes[end : end + _CHECKSUM_BYTES]
        ):
            raise self._damaged()
        header = json.loads(text)
        if header["version"] != VERSION or header["kind"] not in _KINDS:
            raise SchemaError(f"{self.path} was written by a newer release; upgrade ngramstore")
        return header, end + _CHECKSUM_BYTES

    def _open(self, memory: int) -> Index:
        header, offset = self._header()
        arrays: dict[str, Any] = {}
        for name, length in header["arrays"].items():
            shape = (length, *_COLUMNS.get(name, ()))
            offset += -offset % _ALIGNMENT
            values: Array = np.frombuffer(self._bytes, _DTYPES[name], math.prod(shape), offset).reshape(shape)
            arrays[name] = view(values.astype(values.dtype.newbyteorder("="), copy=False))
            offset += values.nbytes
        if offset + _CHECKSUM_BYTES != len(self._bytes):
            raise self._damaged()
        totals = [Totals(*each) for each in header["totals"]]
        state = ModelState(
            IN_NO_DATABASE, header["name"], Settings(**header["settings"]), True, header["revision"], 0, 0, 0, totals
        )
        words = Vocabulary(arrays["letters"], arrays["ends"], len(arrays["ends"]) - 1, header["words_in_order"])
        index = Index(state, words, arrays["rows"], arrays["nodes"], memory)
        index.slots, index.slot_starts, index.mapped = arrays["slots"], arrays["slot_starts"], True
        index.used_rows, index.used_nodes = len(index.rows), len(index.nodes)
        index.slotted_rows, index.opening, index.eos = (
            header["index"][key] for key in ("slotted_rows", "opening", "eos")
        )
        if header["kind"] != _COUNTS:
            index.probabilities, index.backoffs = arrays["probabilities"], arrays["backoffs"]
            index.has_counts, index.unknown_row = header["kind"] == _PRUNED, index.nodes[ROOT, FIRST] - 1
        return index

    def check(self) -> None:
        """Compare the whole file with its checksum."""
        if not self._is_checked:
            if xxh3_64_digest(memoryview(self._bytes)[:-_CHECKSUM_BYTES]) != self._bytes[-_CHECKSUM_BYTES:]:
                raise self._damaged()
            self._is_checked = True

    def require(self, name: str) -> Index:
        if name not in ("default", self.index.state.name):
            raise NotFoundError(f"there is no model {name!r}; this snapshot holds only {self.index.state.name!r}")
        return self.index

    def read(self, names: Sequence[str], work: Callable[[list[Index]], T], tokens: int = 0, text: bool = False) -> T:
        # Only a process's first few small calls on a large file are spared the checksum.
        if not self._is_checked and (Kernel.compiling or tokens > BULK_TOKENS):
            before_waiting()
            self.check()
        try:
            with self._lock if MAY_WAIT.get() else if_free(self._lock):
                return work([self.index] * len(names))
        except Exception as error:
            if not isinstance(error, NgramstoreError | WouldWait):
                self.check()
            raise

    def is_bulk(self, names: Sequence[str], tokens: int) -> bool:
        return tokens > BULK_TOKENS

    @contextmanager
    def pinned(self, names: Sequence[str], text: bool = False) -> Iterator[list[Index]]:
        if not self._is_checked:  # bulk work on so large a file will need the compiler, which can load meanwhile
            with ThreadPoolExecutor(1) as thread:
                checking = thread.submit(self.check)
                import_module("ngramstore.core.compiler")
                checking.result()
        yield list(map(self.require, names))

    @contextmanager
    def as_built(self, name: str) -> Iterator[Index]:
        with self.pinned([name]) as [index]:
            yield index

    def read_text(self, name: str, work: Callable[[TextReader], T], action: str) -> T:
        raise self.index.state.lack_of_text(action)

    def where(self, tags: Sequence[str]) -> IndexSource:
        raise self.index.state.lack_of_text(option("--tag"))

    def discard(self, name: str) -> None:
        pass

    def read_rows(self, name: str, work: Callable[[ModelState, NgramRows], T], repeatable: bool = True) -> T:
        self.index.require_counts("this")
        if not repeatable:
            self.check()
            return work(self.require(name).state, IndexRows(self.index))
        return self.read([name], lambda indexes: work(indexes[0].state, IndexRows(indexes[0])))

    def close(self) -> None:
        self.index.drop_derived()


_SNAPSHOTS: weakref.WeakSet[Snapshot] = weakref.WeakSet()


def _in_child() -> None:
    for snapshot in _SNAPSHOTS:
        lock, snapshot._lock = snapshot._lock, threading.RLock()
        if not lock.acquire(blocking=False):  # a thread that was in a call is not here to finish it
            snapshot.index.drop_derived()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
