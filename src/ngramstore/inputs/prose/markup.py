"""The prose of HTML and Markdown documents."""

import re

from ngramstore.errors import InputError, option
from ngramstore.inputs.cleaning import html_text, markdown_html
from ngramstore.inputs.streams import Content

MAX_DOCUMENT_CHARS = 16_000_000
_NOT_PROSE = (
    "title,nav,footer,pre,math,iframe,object,audio,video,button,select,textarea,[hidden],[role=navigation],"
    r"[role=doc-pagebreak],[role=doc-noteref],[epub\:type~=pagebreak],[epub\:type~=noteref],a.headerlink"
)
# XHTML may close these in their own tags, where HTML would take the rest of the page for their content.
_SELF_CLOSED = re.compile(r"<(?:title|script|style|textarea|iframe|span|a)\b[^<>]*/>")
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+) *\n(?=.*[:=])(?:.*\n){1,200}?(?:\1|\.\.\.) *$", re.MULTILINE)
_FOOTNOTE_MARK = re.compile(r"\[\^[^\]\s]{1,40}\]:?")


def whole_text(content: Content) -> str:
    """For parsers that cannot stream."""
    text = ""
    for piece in content.text():
        text += piece
        if len(text) > MAX_DOCUMENT_CHARS:
            raise InputError(
                f"has over {MAX_DOCUMENT_CHARS:,} characters; split it, or give {option('--format', 'text')}"
            )
    return text


def html_prose(markup: str) -> str:
    return html_text(_SELF_CLOSED.sub("", markup), without=_NOT_PROSE)


def markdown_prose(text: str) -> str:
    return html_prose(markdown_html(_FOOTNOTE_MARK.sub("", _FRONT_MATTER.sub("", text))))
