"""Finds the files behind paths: in folders, in archives and on standard input."""

import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import IO

from ngramstore.errors import ArgumentError, InputError, marked, option
from ngramstore.inputs.chats.exports import Exports, Listing
from ngramstore.inputs.chats.kinds import SLACK_DAY, Kind
from ngramstore.inputs.options import Paths, ReadOptions, path_list
from ngramstore.inputs.path_names import source_name
from ngramstore.inputs.streams import COMPRESSED
from ngramstore.text.characters import printable

STDIN = "-"
_TARS = (".tar", ".tgz", ".tbz2", ".txz", ".tzst", *(".tar" + suffix for suffix in COMPRESSED))


def is_archive(path: str) -> bool:
    return path.lower().endswith((".zip", *_TARS))


@dataclass(frozen=True)
class File:
    path: str
    """Absolute. An archive's member has the archive as its folder."""
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    size: int = 0
    named: bool = False
    """The user named it, so that it is never skipped in silence."""
    rereadable: bool = False
    examined: bool = False
    """Whether `chat` is known."""
    chat: Kind | None = None
    owner: str | None = None
    """Who wrote its messages, where only the rest of the export says."""

    @property
    def name(self) -> str:
        return source_name(self.path)

    @property
    def plain_path(self) -> str:
        """Without the ending of a compression."""
        stem, suffix = os.path.splitext(self.path)
        return stem if suffix.lower() in COMPRESSED else self.path

    @property
    def may_be_compressed(self) -> bool:
        """A pipe has no ending to say so."""
        return self.plain_path != self.path or (self.named and not self.rereadable)

    @property
    def is_archive(self) -> bool:
        return is_archive(self.path)


class BinaryFile(InputError):
    def __init__(self) -> None:
        super().__init__(f"is not text; if it is UTF-16 without a BOM, give {option('--encoding', 'utf-16-le')}")


@dataclass
class WalkReport:
    """What a walk met beside the files that it gave."""

    skipped: int = 0
    failures: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    """Every file that is there, read or not."""
    archives: set[str] = field(default_factory=set)
    """Those whose members are all in `names`."""

    def fail_file(self, file: File, error: Exception) -> None:
        if isinstance(error, BinaryFile) and not file.named:
            self.skipped += 1
        else:
            self.fail(file.name, error)

    def fail(self, name: str, error: Exception) -> None:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else marked(error)
        if isinstance(error, OSError):
            fix = f"repair it, or leave it out with {option('--exclude', ...)}"
            reason = f"cannot be read ({reason or 'it is damaged'}); {fix}"
        self.failures.append(printable(f"{'standard input' if name == STDIN else name}: {reason}"))


@contextmanager
def read_errors() -> Iterator[None]:
    """Turn whatever a decompressor or a parser raises for damaged bytes into an OSError."""
    try:
        yield
    except (OSError, InputError):
        raise
    except Exception as error:
        libraries = ("zlib", "zlib_ng", "isal", "igzip_lib", "_lzma", "tarfile", "zipfile", "pyarrow")
        module = type(error).__module__
        damage = (EOFError, UnicodeError, NotImplementedError, OverflowError, RecursionError)
        if isinstance(error, damage) or module.split(".")[0] in libraries or "zstd" in module:
            raise OSError(str(error)) from None
        raise


class Walk:
    def __init__(self, paths: Paths, options: ReadOptions, database_files: Sequence[str]) -> None:
        self.report = WalkReport()
        self.roots = path_list(paths)
        if not self.roots:
            raise ArgumentError("name at least one file or folder, or - for standard input")
        self._options = options
        # Opening and closing a live SQLite file would drop this process's locks on it.
        self._database = {_identity(path) for path in database_files if os.path.exists(path)}
        self._folders: set[tuple[int, int] | str] = set()
        self._exports = Exports.on_disk()
        self.found = [file for root in dict.fromkeys(self.roots) for file in self._root(root)]

    def __iter__(self) -> Iterator[File]:
        """The files, with each archive opened in turn. A member can only be read before the next is taken."""
        for file in self.found:
            if not file.is_archive:
                yield file
                continue
            try:
                with read_errors():
                    yield from self._members(file)
                self.report.archives.add(file.name)
            except OSError as error:
                self.report.fail(file.name, error)

    def _root(self, root: str) -> Iterator[File]:
        if root == STDIN:
            yield File(STDIN, lambda: nullcontext(sys.stdin.buffer), named=True)
            return
        try:
            status = os.stat(root)
        except (OSError, ValueError) as error:
            if "://" in root:  # not repeated, since there is no telling where its password ends
                raise InputError(
                    f"a URL is not a path to read; download it first, or give a database as {option('--db')}"
                ) from None
            reason = getattr(error, "strerror", "not a possible path")
            raise InputError(printable(f"cannot read {root!r}: {reason}; check the path")) from None
        path = os.path.abspath(root)
        if stat.S_ISDIR(status.st_mode):
            yield from self._folder(path)
        elif _identity(path) in self._database:
            self.report.skipped += 1
        elif SLACK_DAY.fullmatch(os.path.basename(path)) and self._is_kept_out(path, os.path.dirname(path)):
            self.report.skipped += 1  # a shell's pattern names the private channels too
        else:
            self.report.names.add(source_name(path))
            regular = stat.S_ISREG(status.st_mode)
            yield File(path, _opener(path), status.st_size, True, regular, owner=self._exports.owner(path))

    def _is_kept_out(self, path: str, root: str) -> bool:
        """`root` may itself be a part of an export."""
        return not self._options.overrides_exports and self._exports.keep_out(path, os.path.dirname(root))

    def _folder(self, root: str) -> Iterator[File]:
        pending = [root]
        links: list[str] = []
        # Linked folders go last, so that a file is named by its real folder if that is in the walk too.
        while pending or links:
            folder = (pending or links).pop()
            try:
                if (identity := _identity(folder)) in self._folders:
                    continue
                self._folders.add(identity)
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError as error:
                self.report.fail(folder, error)
                continue
            below: list[str] = []
            for entry in entries:
                self.report.names.add(source_name(entry.path))
                relative = entry.path[len(root) :].lstrip(os.sep).replace(os.sep, "/")
                if not (os.path.exists(entry) and self._wanted(relative, entry.is_dir())):
                    self.report.skipped += 1
                elif entry.is_dir():
                    (links if entry.is_symlink() else below).append(entry.path)
                elif (
                    not entry.is_file()
                    or _identity(entry.path) in self._database
                    or self._is_kept_out(entry.path, root)
                ):
                    self.report.skipped += 1
                else:
                    owner = self._exports.owner(entry.path)
                    yield File(entry.path, _opener(entry.path), entry.stat().st_size, rereadable=True, owner=owner)
            pending += reversed(below)

    def _wanted(self, relative: str, folder: bool = False) -> bool:
        parts = relative.split("/")
        if any(part.startswith(".") or part == "__MACOSX" for part in parts):
            return False
        if _matches([*parts, *("/".join(parts[:end]) for end in range(2, len(parts) + 1))], self._options.exclude):
            return False
        holds_files = folder or is_archive(relative)
        return holds_files or not self._options.include or _matches([parts[-1], relative], self._options.include)

    def _members(self, archive: File) -> Iterator[File]:
        listing = Listing(archive.path)
        # An export's list of public channels may come after its messages, so the archive is gone through twice.
        if archive.rereadable and not self._options.overrides_exports:
            with suppress(OSError), read_errors():  # the second time reports it
                for _, path, opener in _packed(archive):
                    with suppress(OSError, InputError), read_errors():
                        listing.add(path, opener)
        exports = Exports.in_archive(listing)
        for relative, path, opener in _packed(archive):
            member = File(path, opener, owner=exports.owner(path))
            self.report.names.add(member.name)
            if self._wanted(relative) and not member.is_archive and not exports.keep_out(path, archive.path):
                yield member
            else:
                self.report.skipped += 1


def _packed(archive: File) -> Iterator[tuple[str, str, Callable[[], IO[bytes]]]]:
    """Each member's path within the archive, its whole path, and a way to open it."""
    from ngramstore.inputs.archives import members

    with archive.open() as stream:
        for inside, opener in members(stream, zipped=archive.path.lower().endswith(".zip")):
            parts = [part for part in inside.split("/") if part not in ("", ".", "..")]
            yield "/".join(parts), os.path.join(archive.path, *parts), opener


def _opener(path: str) -> Callable[[], IO[bytes]]:
    return lambda: open(path, "rb")


def _identity(path: str) -> tuple[int, int] | str:
    """On Windows a folder's listing has no inodes, and some file systems have none at all."""
    status = os.stat(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _matches(candidates: list[str], globs: Sequence[str]) -> bool:
    patterns = [glob.lower().removeprefix("./").rstrip("/") for glob in ([globs] if isinstance(globs, str) else globs)]
    patterns += [pattern.replace("**/", "") for pattern in patterns]
    return any(fnmatchcase(candidate.lower(), pattern) for candidate in candidates for pattern in patterns)
