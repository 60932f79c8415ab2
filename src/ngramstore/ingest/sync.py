"""Finds the sources whose files are gone from a folder."""

import os

from ngramstore.db.sources import SourceRow, SourceTable
from ngramstore.errors import ArgumentError, InputError
from ngramstore.inputs.walk import Census, Walk
from ngramstore.text.characters import printable


def synced_folders(walk: Walk) -> list[str]:
    """The names of the folders and archives to sync, each ending in a separator."""
    archives = {file.path for file in walk.found if file.is_archive}
    folders = [path for path in map(os.path.abspath, walk.roots) if os.path.isdir(path) or path in archives]
    if not folders:
        raise ArgumentError("--sync needs a folder to compare with the model")
    for folder in set(folders) - archives:
        files = (name for _, _, names in os.walk(folder, followlinks=False) for name in names)
        if not any(file.path.startswith(folder) for file in walk.found) and all(name[0] == "." for name in files):
            raise InputError(
                printable(f"{folder} is empty, as an unmounted disk would be; to remove its sources, use forget")
            )
    return [os.path.join(printable(folder), "") for folder in folders]


def vanished(table: SourceTable, folders: list[str], host: str | None, census: Census) -> list[SourceRow]:
    """`host` is None where every path counts as this host's."""
    rows = [row for folder in folders for row in table.starting(folder) if row.host and host in (None, row.host)]
    gone = {path for path in {row.file or row.name for row in rows} if _is_gone(path, census)}
    return [row for row in rows if (row.file or row.name) in gone]


def _is_gone(path: str, census: Census) -> bool:
    if path in census.names:
        return False
    try:
        os.lstat(path)
    except FileNotFoundError:
        pass
    except NotADirectoryError:
        # Under a file: a member of an archive, which is gone only if the archive was listed without it.
        return any(path.startswith(archive + os.sep) for archive in census.archives)
    except OSError:
        return False
    else:
        return False
    # A link that leads nowhere is a disk that is not mounted, not a folder that was emptied.
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.path.exists(path)
