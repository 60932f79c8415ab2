"""Decides what a prompt is continued from."""

from collections.abc import Sequence

from ngramstore.core.notices import log
from ngramstore.core.vocabulary import BOS
from ngramstore.query.blend import Blend
from ngramstore.query.context import find_context
from ngramstore.text.characters import clean, normalise
from ngramstore.text.joining import Opening


class Prompt(Opening):
    def __init__(self, text: str, tokens: list[str], context: Sequence[str]) -> None:
        super().__init__(text, tokens)
        self.context = context


_NONE = Prompt("", [], [BOS])


def resolve(blend: Blend, prompt: str, depth: int) -> Prompt:
    """`depth` is the most tokens that a prefix may have."""
    tokens = blend.tokenizer.prefix(prompt) if prompt else []
    if not tokens:
        return _NONE
    text = " ".join(clean(normalise(prompt)).split())
    text += " " * (blend.tokenizer.kind == "chars" and prompt[-1].isspace())
    recent = tokens[max(0, len(tokens) - depth) :]
    context = find_context(blend, tokens, depth)
    used = [token for token in context if token != BOS]
    if not used and recent:
        log.warning("the model has never seen %r, so the next word is drawn from all its words", tokens[-1])
    elif used != recent:
        log.warning("the model has never seen %r, so it continues from %r", " ".join(recent), " ".join(used))
    elif len(context) < min(depth, len(tokens) + 1):
        log.warning("no sentence starts with %r, so it continues from inside one", " ".join(recent))
    return Prompt(text, tokens, context)
