"""Reads the JSON of a markovify `Text` or `Chain`, compiled or not."""

import json
from array import array
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ngramstore.core.notices import log
from ngramstore.core.settings import MAX_ORDER
from ngramstore.core.vocabulary import Vocabulary
from ngramstore.errors import InputError
from ngramstore.formats.ngram_table import BOS_ID, EOS_ID, ForeignCounts, NgramTable
from ngramstore.index.layout import MOST_TOKENS
from ngramstore.inputs.json_records import reason_of

_BEGIN, _END = "___BEGIN__", "___END__"
_SAVE_AGAIN = "save the model again with to_json()"


class Chain(NamedTuple):
    counts: ForeignCounts
    sentences: list[list[str]] | None
    """The text, if the file has it and the counts are those of that text."""


def read_chain(text: str) -> Chain:
    model = _parsed(text, "")
    if isinstance(model, str):  # the result of to_json() went through json.dump
        model = _parsed(model, " of the JSON inside it")
    if not isinstance(model, dict):
        model = {"chain": model}
    entries = model.get("chain")
    if isinstance(entries, str):
        entries = _parsed(entries, " of its chain")
    if not (isinstance(entries, list) and entries):
        raise InputError(f"is JSON, but holds no markovify chain; {_SAVE_AGAIN}, or if it is text to learn, use ingest")
    vocabulary = Vocabulary((_BEGIN, _END))
    moves = _moves(entries, vocabulary)
    order = len(moves.tokens)
    if model.get("state_size", order - 1) != order - 1:
        raise InputError(f"its state_size is not the {order - 1} that its chain has; {_SAVE_AGAIN}")
    # A move is one token of the text with those before it, and so ends one n-gram of each length that fits.
    tables = [moves._replace(tokens=moves.tokens[-n:]) for n in range(1, order + 1)]
    tables[1:] = [table.only(table.tokens[1] != BOS_ID) for table in tables[1:]]
    counts = ForeignCounts(list(vocabulary.words), tables, "state")
    sentences = model.get("parsed_sentences")
    if sentences is not None and not (isinstance(sentences, list) and all(map(_are_words, sentences))):
        raise InputError(f"its parsed_sentences are not lists of words; {_SAVE_AGAIN}")
    if sentences and not _is_chain_of(moves, sentences, vocabulary):
        log.warning("the chain does not have the counts of the text beside it, so the text is left out")
        sentences = None
    return Chain(counts, sentences or None)


def _parsed(text: str, part: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}{part} is not valid JSON ({reason_of(error)}); {_SAVE_AGAIN}"
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"is nested too deeply, or holds too long a number; {_SAVE_AGAIN}") from None


def _are_words(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {str}


def _moves(entries: list[Any], vocabulary: Vocabulary) -> NgramTable:
    """Each state with each word that follows it. A state near a sentence's start is padded with <s>."""
    ids, counts, places = array("i"), array("q"), array("q")
    size = None
    for number, entry in enumerate(entries, 1):
        match entry:
            case [state, dict(followers)] if _are_words(state):
                pairs = list(followers.items())
            case [state, [words, list(sums)]] if _are_words(state) and _are_words(words) and len(words) == len(sums):
                wholes = [0, *(_whole(each, number) for each in sums)]
                pairs = [(word, high - low) for word, (low, high) in zip(words, pairwise(wholes), strict=True)]
            case _:
                raise InputError(f"state {number} is not a list of words with their followers; {_SAVE_AGAIN}")
        size = len(state) if size is None else size
        if len(state) != size:
            raise InputError(f"state {number} has {len(state)} words, where the first has {size}; {_SAVE_AGAIN}")
        if size >= MAX_ORDER:
            raise InputError(f"its state size is {size}, and the most is {MAX_ORDER - 1}; ingest its text instead")
        prefix = [vocabulary[word] for word in state]
        for word, weight in pairs:
            if count := _whole(weight, number):
                ids.extend([*prefix, vocabulary[word]])
                counts.append(count)
                places.append(number)
    tokens = np.asarray(ids).reshape(-1, (size or 0) + 1).T
    opens = tokens == BOS_ID
    if (misplaced := opens[-1] | (opens[1:] & ~opens[:-1]).any(axis=0)).any():
        raise InputError(f"state {places[misplaced.argmax()]} has {_BEGIN} after a word; {_SAVE_AGAIN}")
    return NgramTable(tokens, np.asarray(counts), np.asarray(places))


def _whole(weight: Any, state: int) -> int:
    if type(weight) in (int, float) and 0 <= weight <= MOST_TOKENS and weight == int(weight):
        return int(weight)
    raise InputError(
        f"state {state} has the weight {str(weight)[:30]!r}, which is no count from 0 to {MOST_TOKENS:,}; "
        "combine models with whole weights, or import each one and mix them"
    )


def _is_chain_of(moves: NgramTable, sentences: list[list[str]], vocabulary: Vocabulary) -> bool:
    """`markovify.combine` weights the chain and not the text, and keeps the text of only those models that have it."""
    order = len(moves.tokens)
    padding = [_BEGIN] * (order - 1)
    ids = vocabulary.ids([word for sentence in sentences for word in (*padding, *sentence, _END)])
    windows = np.lib.stride_tricks.sliding_window_view(ids, order).T
    windows = windows[:, (windows[:-1] != EOS_ID).all(axis=0)]
    balance = np.append(moves.counts, np.full(windows.shape[1], -1))
    return not NgramTable(np.hstack([moves.tokens, windows]), balance, balance).summed().counts.any()
