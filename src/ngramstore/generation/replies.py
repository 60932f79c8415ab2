"""A sentence around one of a message's words."""

import random
from collections.abc import Iterator
from dataclasses import replace

from ngramstore.errors import ArgumentError, GenerationError, option
from ngramstore.generation.draws import seed_key
from ngramstore.generation.generator import Generator
from ngramstore.generation.options import GenerateOptions
from ngramstore.query.bans import bans
from ngramstore.query.blend import Blend
from ngramstore.query.context import find_context
from ngramstore.results import Reply
from ngramstore.text.token_kinds import is_word
from ngramstore.text.tokens import literal

MOST_KEYWORDS = 6
_MOST_WORDS_READ = 300
_ATTEMPTS = 12
_ATTEMPTS_TO_COPY = 60
_LEAST_CONTEXT = 2
_BRIEF_WORDS = 24
"""A longer sentence has usually wandered off its topic."""


def reply(blend: Blend, message: str, options: GenerateOptions, seed: int | None) -> Reply:
    blend.corpora("reply")
    if options.phrase or options.unique or options.smoothing not in (None, "none"):
        refused = options.phrase_option if options.phrase else option("--unique" if options.unique else "--smoothing")
        raise ArgumentError(f"a reply is one sentence, grown from a word of the message by its counts; drop {refused}")
    if options.max_tokens:
        raise ArgumentError(f"a reply is a whole sentence; drop {option('--max-tokens')}")
    tokens = blend.tokenizer.tokens(message)
    said = _words(blend, tokens)
    for keyword, wanted, attempts in _plans(blend, _keywords(blend, tokens, options, seed), options):
        generator = Generator(blend, "", wanted, seed, shared=True, around=[keyword] if keyword else None)
        if text := generator.first(attempts, lambda made: _words(blend, made) != said):
            return Reply(text, keyword and literal(keyword, blend.tokenizer.kind))
    raise GenerationError("could not make a reply that meets the request and is not the message itself; add more text")


def _words(blend: Blend, tokens: list[str]) -> list[str]:
    return [token.casefold() for token in tokens if is_word(token)] or tokens


def _keywords(blend: Blend, tokens: list[str], options: GenerateOptions, seed: int | None) -> list[str]:
    """The known words, drawn one after another in inverse proportion to their counts."""
    banned = bans(options.ban, options.ban_patterns, blend.tokenizer.kind)
    counts = {}
    for token in list(dict.fromkeys(filter(is_word, tokens)))[:_MOST_WORDS_READ]:
        for word in [token] if blend.count([token]) else find_context(blend, [token], 1):
            if not (banned and banned.judge([word])[0]):
                # A capital at the start of a sentence does not make a word rare.
                counts[word] = sum(blend.count([form]) for form in {word, word.lower(), word.capitalize()})
    rng = random.Random(seed_key(seed))
    # Of waits that are exponential with these means, each is the shortest in inverse proportion to its mean.
    return sorted(sorted(counts), key=lambda word: counts[word] * rng.expovariate(1))[:MOST_KEYWORDS]


def _plans(
    blend: Blend, keywords: list[str], options: GenerateOptions
) -> Iterator[tuple[str | None, GenerateOptions, int]]:
    """What to try, best first. A shorter context reads worse, but finds original sentences where a longer cannot."""
    original = replace(options, original=True)
    depth = options.depth(blend.order)
    depths = [depth] if options.context is not None else [depth, *range(depth - 1, _LEAST_CONTEXT - 1, -1)]
    is_free = not options.limits_length and blend.tokenizer.kind != "chars"
    brief = replace(original, max_words=_BRIEF_WORDS) if is_free else original
    for keyword in keywords:
        yield from ((keyword, replace(brief, context=each), _ATTEMPTS) for each in depths)
    if options.context is None and depth > 1:
        yield from ((keyword, replace(original, context=1), _ATTEMPTS) for keyword in keywords)
    if not options.wants_original:
        yield from ((keyword, options, _ATTEMPTS_TO_COPY) for keyword in keywords)
    yield from ((None, replace(original, context=each), _ATTEMPTS_TO_COPY) for each in depths)
    yield None, options, _ATTEMPTS_TO_COPY * _ATTEMPTS
