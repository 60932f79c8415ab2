"""A path as a source's name, and back. No two paths share a name."""

import os
import re

from ngramstore.text.characters import printable

# What `printable` writes, and \x5c for a backslash that would otherwise read as the start of one of these.
_ESCAPE = re.compile(r"\\(?:[tnr]|x(?:0[0-8bcef]|[189][0-9a-f]|5c|7f)|u(?:202[89a-e]|206[6-9]|d[89a-f][0-9a-f]{2}))")


def source_name(path: str) -> str:
    if os.sep != "\\":  # where backslashes separate folders, no file's name holds one
        path = _ESCAPE.sub(lambda match: r"\x5c" + match[0][1:], path)
    return printable(path)


def path_of(name: str) -> str:
    """The path that `source_name` gave this name."""
    return name if os.sep == "\\" else _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), name)
