"""Spells another program's words as tokens, one for one, so that their counts stay as they are."""

from ngramstore.core.notices import log
from ngramstore.core.settings import Settings
from ngramstore.core.vocabulary import BOS, EOS, UNKNOWN
from ngramstore.errors import option
from ngramstore.text.characters import clean
from ngramstore.text.tokens import MAX_TOKEN_BYTES, SPACE, literal, query_tokenizer

_SAMPLED_WORDS = 1000


def as_tokens(words: list[str], settings: Settings, escaped: bool) -> list[str]:
    """The first two words are the markers. If `escaped`, others that look like markers have their backslash already."""
    tokens, respelled = [BOS, EOS], []
    for word in words[2:]:
        text = clean(word.lower() if settings.lowercase else word)
        if settings.tokenizer == "chars" and text.isspace():
            text = SPACE
        token = ("_".join(text.split()) or "_").encode()[:MAX_TOKEN_BYTES].decode(errors="ignore")
        if token != text:
            respelled.append((word, token))
        if token in (BOS, EOS, UNKNOWN) or (not escaped and literal(token, "whitespace") != token):
            token = ("\\" + token)[-MAX_TOKEN_BYTES:]
        tokens.append(token)
    if respelled:
        word, token = respelled[0]
        log.warning(
            "words that are blank, hold a space or are over %d bytes are respelled (%d in all), such as %r as %r",
            *(MAX_TOKEN_BYTES, len(respelled), word[:40], token[:40]),
        )
    _warn_if_cut(tokens[2:], settings)
    return tokens


def _warn_if_cut(tokens: list[str], settings: Settings) -> None:
    """Without the text, words cannot be cut again, and a query would never find those that its tokenizer cuts."""
    tokenizer = query_tokenizer(settings)
    sample = tokens[:: len(tokens) // _SAMPLED_WORDS + 1]
    cut = [token for token in sample if len(tokenizer.tokens(literal(token, settings.tokenizer))) > 1]
    if 20 * len(cut) > len(sample):
        log.warning(
            "the tokenizer %s cuts up many of the file's words, such as %r, so queries will not find them; "
            "%s keeps them whole",
            *(settings.tokenizer, cut[0][:40], option("--tokenizer", "whitespace")),
        )
