"""Finds the sources whose files are gone from a folder."""

import os
import stat

from ngramstore.db.sources import SourceRow, SourceTable, inside
from ngramstore.errors import ArgumentError, InputError
from ngramstore.inputs.walk import Census, Walk, is_archive
from ngramstore.text.characters import printable


def synced_folders(walk: Walk) -> list[str]:
    """The names of the folders and archives to sync, each ending in a separator."""
    archives = {file.path for file in walk.found if file.is_archive}
    folders = [path for path in map(os.path.abspath, walk.roots) if os.path.isdir(path) or path in archives]
    if not folders:
        raise ArgumentError("--sync needs a folder to compare with the model")
    for folder in set(folders) - archives:
        if not any(file.path.startswith(os.path.join(folder, "")) for file in walk.found) and _is_empty(folder):
            raise InputError(
                printable(f"{folder} is empty, as an unmounted disk would be; to remove its sources, use forget")
            )
    return [os.path.join(printable(folder), "") for folder in folders]


def _is_empty(folder: str) -> bool:
    """Hidden files and folders do not count: a bare mount point often has some."""
    for _, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "lost+found"]
        if any(name[0] != "." for name in files):
            return False
    return True


def vanished(table: SourceTable, folders: list[str], host: str | None, census: Census) -> list[SourceRow]:
    """`host` is None where every path counts as this host's."""
    rows = [
        row for folder in folders for row in table.between(*inside(folder)) if row.host and host in (None, row.host)
    ]
    gone = {path for path in {row.origin for row in rows} if _is_gone(path, census)}
    return [row for row in rows if row.origin in gone]


def _is_gone(path: str, census: Census) -> bool:
    if path in census.names:
        return os.path.isdir(path)
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError:
        return False
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    if is_archive(path) and os.path.isfile(path):
        return path in census.archives  # a member is gone only if its archive was listed without it
    # A link that leads nowhere is a disk that is not mounted, not a folder that was emptied.
    return os.path.exists(path)
