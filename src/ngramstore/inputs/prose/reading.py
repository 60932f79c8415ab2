"""Chooses the reader for a kind of document."""

from collections.abc import Iterator

from ngramstore.inputs.prose.epub import epub_prose
from ngramstore.inputs.prose.markup import html_prose, markdown_prose, whole_text
from ngramstore.inputs.prose.subtitles import subtitle_prose
from ngramstore.inputs.streams import Content


def prose(kind: str, content: Content) -> Iterator[str]:
    if kind == "epub":
        yield from epub_prose(content.pieces())
    elif kind in ("srt", "vtt"):
        yield subtitle_prose(whole_text(content), kind)
    else:
        yield (html_prose if kind == "html" else markdown_prose)(whole_text(content))
