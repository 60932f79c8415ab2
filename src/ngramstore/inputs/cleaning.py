"""Takes markup out of text. The parsers are imported only when they are needed."""

import re
from collections.abc import Callable, Collection

_UNSEEN = ["head", "script", "style", "template", "noscript", "svg", "rt", "rp"]
_BLOCKS = (
    "address,article,aside,blockquote,br,caption,dd,details,div,dl,dt,figcaption,figure,footer,h1,h2,h3,h4,h5,h6,"
    "header,hr,li,main,nav,ol,option,p,pre,section,summary,table,td,th,tr,ul"
)
# Until the source's own line breaks are dealt with, a control character that is no text stands for each of ours.
_BREAK = "\x1e"
_AROUND_BREAKS = re.compile(rf"{_BREAK}[\s{_BREAK}]*")
_LABELLED_URL = re.compile(r"<https?://[^\s|<>]+(?:\|([^<>\n]*))?>")
_URL = re.compile(
    r""" ?\b(?:(?:https?|ftp)://|www\.)(?:[^\s<>"()]|\([^\s<>"()]*\))*(?:[^\s<>"().,;:!?'’”\]]|\([^\s<>"()]*\))""",
    re.IGNORECASE,
)
_MENTION = re.compile(
    r" ?(?:<@[!&]?\w+(?:\|[^<>\n]*)?>|<!(?:here|channel|everyone)(?:\|[^<>\n]*)?>"
    r"|(?<![\w/@])@\w+(?:[.\-]\w+)*(?:@\w+(?:[.\-]\w+)+)?)"
)


def html_text(markup: str, keep_lines: bool = False, without: str = "") -> str:
    """What a browser shows, with a blank line between blocks. Text with no blocks at all keeps its line breaks.

    `without` is a CSS selector for more to leave out.
    """
    if "<" not in markup and "&" not in markup:
        return markup
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(markup.encode(errors="replace").decode())
    page.strip_tags(_UNSEEN)
    for node in reversed(page.css(without) if without else []):  # the innermost first
        node.remove(recursive=False)
    if page.body is None:
        return ""
    blocks = page.body.css(_BLOCKS)
    for node in blocks:
        if node.tag != "br":
            node.insert_before(_BREAK * 2)
        node.insert_after(_BREAK if node.tag == "br" else _BREAK * 2)
    text = page.body.text()
    if blocks and not keep_lines:
        text = text.replace("\n", " ")
    return _AROUND_BREAKS.sub(lambda breaks: "\n" * min(2, breaks[0].count(_BREAK)), text).strip()


def markdown_text(markup: str) -> str:
    return html_text(markdown_html(markup), keep_lines=True)


def markdown_html(markup: str) -> str:
    import cmarkgfm

    # "Unsafe" keeps the HTML that is written in it, which is parsed next and never shown.
    html: str = cmarkgfm.markdown_to_html_with_extensions(
        markup.encode(errors="replace").decode().replace("\0", " "),
        options=cmarkgfm.Options.CMARK_OPT_UNSAFE,
        extensions=["table", "strikethrough", "tasklist"],
    )
    return html


def _without_urls(text: str) -> str:
    return _URL.sub("", _LABELLED_URL.sub(r"\1", text))


# In the order in which they apply: a link's address must still be there when its markup is parsed.
_CLEANERS: dict[str, Callable[[str], str]] = {
    "markdown": markdown_text,
    "html": html_text,
    "urls": _without_urls,
    "mentions": lambda text: _MENTION.sub("", text),
}
CLEANINGS = tuple(_CLEANERS)


def cleaned(text: str, kinds: Collection[str]) -> str:
    """The text without the named kinds of markup."""
    for kind, cleaner in _CLEANERS.items():
        # Markdown's HTML is parsed with it. A second pass would take `&lt;b&gt;`, by then `<b>`, for a tag.
        if kind in kinds and not (kind == "html" and "markdown" in kinds):
            text = cleaner(text).strip(" ")
    return text
