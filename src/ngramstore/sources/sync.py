"""Finds the sources whose files are gone from a folder."""

import os
import socket
import stat
from collections.abc import Callable

from ngramstore.db.sources import SourceRow, SourceTable, inside
from ngramstore.errors import ArgumentError, InputError, option
from ngramstore.inputs.path_names import path_of, source_name
from ngramstore.inputs.walk import Walk, WalkReport, is_archive
from ngramstore.text.characters import printable

_EMPTY = "is empty, as an unmounted disk would be; to remove its sources, use forget"


def this_host() -> str:
    return os.environ.get("NGRAMSTORE_HOST") or socket.gethostname()


def synced_folders(walk: Walk) -> list[str]:
    """The names of the folders and archives to sync, each ending in a separator."""
    archives = {file.path for file in walk.found if file.is_archive}
    folders = [path for path in map(os.path.abspath, walk.roots) if os.path.isdir(path) or path in archives]
    if not folders:
        raise ArgumentError(f"{option('--sync', True)} needs a folder to compare with the model")
    for folder in set(folders) - archives:
        if not any(file.path.startswith(os.path.join(folder, "")) for file in walk.found) and _is_empty(folder):
            raise InputError(printable(f"{folder} {_EMPTY}"))
    return [os.path.join(source_name(folder), "") for folder in folders]


def _is_empty(folder: str) -> bool:
    """Hidden files and folders do not count: a bare mount point often has some."""
    for _, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "lost+found"]
        if any(name[0] != "." for name in files):
            return False
    return True


def vanished(
    table: SourceTable, folders: list[str], is_own: Callable[[str | None], bool], walked: WalkReport
) -> list[SourceRow]:
    """The sources to forget. Those under a folder that is there and empty stay, and that counts as a failure."""
    rows = [row for folder in folders for row in table.between(*inside(folder)) if is_own(row.host)]
    gone = {name: _nearest_existing(path_of(name)) for name in {row.origin for row in rows} if is_gone(name, walked)}
    emptied = {
        place for place in set(gone.values()) - set(map(path_of, gone)) if os.path.isdir(place) and _is_empty(place)
    }
    walked.failures += [f"{source_name(folder)}: {_EMPTY}" for folder in sorted(emptied)]
    return [row for row in rows if row.origin in gone and gone[row.origin] not in emptied]


def _nearest_existing(path: str) -> str:
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return path


def is_gone(name: str, walked: WalkReport) -> bool:
    path = path_of(name)
    if name in walked.names:
        return os.path.isdir(path)
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError:
        return False
    path = _nearest_existing(path)
    if is_archive(path) and os.path.isfile(path):
        return source_name(path) in walked.archives  # a member is gone only if its archive was listed without it
    # A link that leads nowhere is a disk that is not mounted, not a folder that was emptied.
    return os.path.exists(path)
