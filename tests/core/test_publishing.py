import errno
import fcntl
import os
import sys
from pathlib import Path

import pytest

from ngramstore.core.publishing import publish


def replace_old_with_new():
    Path("file").write_text("old")
    Path("content").write_text("new")
    with open("content", "rb") as content:
        publish(content, "file")


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_the_file_is_synced_before_its_rename_and_the_folder_after(monkeypatch, platform):
    seen = []

    def note(descriptor, *_):
        seen.append((os.fstat(descriptor).st_ino, Path("file").read_text()))

    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(*((fcntl, "fcntl") if platform == "darwin" else (os, "fsync")), note)
    replace_old_with_new()
    assert seen == [(os.stat("file").st_ino, "old"), (os.stat(".").st_ino, "new")]


def test_an_unsupported_sync_is_no_error_but_a_failed_one_is(monkeypatch):
    def fail(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(os, "fsync", fail)
    code = errno.EINVAL
    replace_old_with_new()
    assert Path("file").read_text() == "new"
    code = errno.EIO
    with pytest.raises(OSError):
        replace_old_with_new()
    assert Path("file").read_text() == "old"
