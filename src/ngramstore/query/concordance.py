"""Phrases in their context, and how often they occur whatever their length."""

from collections import Counter, defaultdict
from collections.abc import Sized

import regex

from ngramstore.corpus.searching import Line, Query
from ngramstore.errors import ArgumentError
from ngramstore.index.source import TextReader
from ngramstore.results import Group, Match, PhraseCount, Search
from ngramstore.text.joining import Joiner
from ngramstore.text.scripts import LETTER
from ngramstore.text.tokens import Tokenizer, query_tokenizer

GROUPINGS = ("source", "tag", "match")
MOST_PATTERN_TOKENS = 1000
_ANY = "\ue000"
_LONE_STAR = rf"(?<!{LETTER}|[\\*])\*(?!{LETTER}|\*)"
_STAR = r"(?<!\\)\*"


def pattern_tokens(tokenizer: Tokenizer, pattern: str) -> list[str | None]:
    star = _STAR if tokenizer.kind == "chars" else _LONE_STAR
    marked = regex.sub(star, _ANY, pattern, flags=regex.V1).replace("\\*", "*") if "*" in pattern else pattern
    tokens = [None if token == _ANY else token.replace(_ANY, "*") for token in tokenizer.tokens(marked)]
    _require_size(tokens)
    return tokens


def _require_size(tokens: Sized) -> None:
    if not 0 < len(tokens) <= MOST_PATTERN_TOKENS:
        raise ArgumentError(f"give between 1 and {MOST_PATTERN_TOKENS:,} tokens to look for, not {len(tokens):,}")


def search(text: TextReader, pattern: str, ignore_case: bool, width: int, top: int, by: str | None) -> Search:
    tokenizer = query_tokenizer(text.state.settings)
    joiner = Joiner(tokenizer.kind)
    query = Query(pattern_tokens(tokenizer, pattern), ignore_case, 0 if by else top, width, by == "match")
    found = text.searcher.find(query)
    if by is None:
        holders = text.holders({line.text_id for line in found.lines})
        matches = (Match(min(holders[line.text_id]), *_spaced(joiner, line, width)) for line in found.lines)
        return Search(found.by_text.total(), tuple(matches))
    counts: Counter[str] = Counter()
    if by == "match":
        for tokens, number in found.by_spelling.items():
            counts["".join(joiner.spaced(list(tokens))).strip()] += number
    else:
        holders = text.holders(found.by_text)
        tags = defaultdict(set)
        for name, tag in (
            text.table.tags_of(name for names in holders.values() for name in names) if by == "tag" else ()
        ):
            tags[name].add(tag)
        for text_id, number in found.by_text.items():
            names = holders[text_id]
            counts.update(
                dict.fromkeys({tag for name in names for tag in tags[name]} if by == "tag" else [min(names)], number)
            )
    groups = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:top]
    return Search(found.by_text.total(), groups=tuple(Group(*pair) for pair in groups))


def _spaced(joiner: Joiner, line: Line, width: int) -> tuple[str, str, str]:
    """The three parts, which read as prose when they are put end to end."""
    pieces = joiner.spaced([*line.left, *line.match, *line.right])
    start, end = len(line.left), len(line.left) + len(line.match)
    left, match, right = "".join(pieces[:start]), "".join(pieces[start:end]), "".join(pieces[end:])
    left = (left + " " * match.startswith(" ")).lstrip()
    return left[max(0, len(left) - width) :], match.removeprefix(" "), right[:width]


def count(text: TextReader, phrase: str) -> PhraseCount:
    tokens = query_tokenizer(text.state.settings).tokens(phrase)
    _require_size(tokens)
    found, total = text.searcher.find(Query(tokens)).by_text.total(), text.searcher.runs(len(tokens))
    return PhraseCount(" ".join(tokens), found, total, found / total if total else 0.0)
