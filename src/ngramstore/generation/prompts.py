"""Decides what a prompt is continued from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ngramstore.core.notices import log
from ngramstore.core.vocabulary import BOS
from ngramstore.query.ranking import Members
from ngramstore.query.spelling import respelled
from ngramstore.text.characters import clean, normalise


class Prompt(NamedTuple):
    text: str
    tokens: list[str]
    context: Sequence[str]


def resolve(members: Members, prompt: str, depth: int) -> Prompt:
    """`depth` is the most tokens that a prefix may have."""
    tokenizer = members[0][0].tokenizer
    tokens = tokenizer.prefix(prompt)
    if not tokens:
        return Prompt("", [], [BOS])
    text = " ".join(clean(normalise(prompt)).split())
    text += " " * (tokenizer.kind == "chars" and prompt[-1].isspace())
    recent = tokens[max(0, len(tokens) - depth) :]
    context = next(_seen(members, recent, may_open=len(tokens) < depth), ())
    used = [token for token in context if token != BOS]
    if not used and recent:
        log.warning("the model has never seen %r, so the next word is drawn from all its words", tokens[-1])
    elif used != recent:
        log.warning("the model has never seen %r, so it continues from %r", " ".join(recent), " ".join(used))
    elif len(context) < min(depth, len(tokens) + 1):
        log.warning("no sentence starts with %r, so it continues from inside one", " ".join(recent))
    return Prompt(text, tokens, context)


def _seen(members: Members, tokens: list[str], may_open: bool) -> Iterator[Sequence[str]]:
    """The contexts that a model has, best first: whole before shortened, and as typed before respelled."""
    tables = [view.table for view, _ in members]
    for start in range(len(tokens)):
        forms = [[BOS, *tokens]] * (may_open and start == 0) + [tokens[start:]]
        for form in forms:
            if any(table.among(" ".join(form[:-1]), len(form), form[-1:]) for table in tables):
                yield form
        for form in forms:
            yield from filter(None, (respelled(table, form) for table in tables))
