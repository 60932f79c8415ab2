"""The prose of an EPUB's chapters, in reading order."""

import posixpath
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from urllib.parse import unquote
from xml.etree import ElementTree

from ngramstore.errors import InputError, marked
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.prose.markup import html_prose, whole_text
from ngramstore.inputs.streams import Content

_MAX_LIST_BYTES = 16 << 20


def epub_prose(pieces: Iterable[bytes]) -> Iterator[str]:
    with tempfile.TemporaryFile() as copy:
        copy.writelines(pieces)
        try:
            with zipfile.ZipFile(copy) as book:
                for chapter in _chapters(book):
                    yield _chapter_prose(book, chapter) + "\n\n"
        except (zipfile.BadZipFile, ElementTree.ParseError, LookupError, RuntimeError, ValueError) as error:
            raise InputError(f"is not a whole EPUB ({error}); download or export it again") from None


def _chapter_prose(book: zipfile.ZipFile, chapter: str) -> str:
    with book.open(chapter) as stream:
        try:
            return html_prose(whole_text(Content(stream, ReadOptions(), "")))
        except InputError as error:
            raise InputError(f"{chapter}: {marked(error).partition(';')[0]}; export the book again") from None


def _chapters(book: zipfile.ZipFile) -> list[str]:
    roots = _xml(book, "META-INF/container.xml").findall(".//{*}rootfile")
    if not roots:
        raise ValueError("it names no package")
    path = roots[0].attrib["full-path"]
    package = _xml(book, path)
    items = {item.get("id"): item for item in package.iterfind(".//{*}item")}
    spine = [items[reference.get("idref")] for reference in package.iterfind(".//{*}itemref")]
    chapters = [
        posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(item.attrib["href"])))
        for item in spine
        if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "").split()
    ]
    if "META-INF/encryption.xml" in book.namelist():  # which often lists only fonts
        locked = _xml(book, "META-INF/encryption.xml").iterfind(".//{*}CipherReference")
        if {unquote(reference.get("URI", "")) for reference in locked}.intersection(chapters):
            raise InputError("is locked by DRM, so its text cannot be read; use a copy that is not")
    return list(dict.fromkeys(chapters))


def _xml(book: zipfile.ZipFile, path: str) -> ElementTree.Element:
    with book.open(path) as stream:
        return ElementTree.fromstring(stream.read(_MAX_LIST_BYTES).lstrip())
